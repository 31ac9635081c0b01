#include "cc_consumer/formats/sha256.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace rules_jax {
namespace {

constexpr size_t kBlock = 64;

// The standard's constants are the fractions of the square and cube roots of the first primes.
struct Constants {
  Constants() {
    const auto fraction = [](double root) {
      return static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32));
    };
    for (int number = 2, found = 0; found < 64; ++number) {
      int divisor = 2;
      while (number % divisor) ++divisor;
      if (divisor < number) continue;
      if (found < 8) initial[found] = fraction(std::sqrt(static_cast<double>(number)));
      rounds[found++] = fraction(std::cbrt(static_cast<double>(number)));
    }
  }
  alignas(16) uint32_t rounds[64];
  uint32_t initial[8];
};

const Constants& TheConstants() {
  static const Constants constants;
  return constants;
}

uint32_t Rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

void CompressPortably(uint32_t* state, const char* blocks, size_t count) {
  const uint32_t* k = TheConstants().rounds;
  for (; count--; blocks += kBlock) {
    uint32_t w[64];
    std::memcpy(w, blocks, kBlock);
    for (int i = 0; i < 16; ++i) w[i] = __builtin_bswap32(w[i]);
    for (int i = 16; i < 64; ++i) {
      const uint32_t x = w[i - 15], y = w[i - 2];
      w[i] = w[i - 16] + w[i - 7] + (Rotate(x, 7) ^ Rotate(x, 18) ^ x >> 3) +
             (Rotate(y, 17) ^ Rotate(y, 19) ^ y >> 10);
    }
    uint32_t v[8];
    std::copy_n(state, 8, v);
    for (int i = 0; i < 64; ++i) {
      const auto [a, b, c, d, e, f, g, h] = v;
      const uint32_t first =
          h + (Rotate(e, 6) ^ Rotate(e, 11) ^ Rotate(e, 25)) + ((e & f) ^ (~e & g)) + k[i] + w[i];
      const uint32_t second =
          (Rotate(a, 2) ^ Rotate(a, 13) ^ Rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      const uint32_t next[] = {first + second, a, b, c, d + first, e, f, g};
      std::copy_n(next, 8, v);
    }
    for (int i = 0; i < 8; ++i) state[i] += v[i];
  }
}

#ifdef __x86_64__
// The instructions keep the state as (a, b, e, f) and (c, d, g, h), the first in the top lane.
[[gnu::target("sha,sse4.1")]] void CompressWithShaInstructions(uint32_t* s, const char* blocks,
                                                               size_t count) {
  const auto* k = reinterpret_cast<const __m128i*>(TheConstants().rounds);
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  __m128i abef = _mm_set_epi32(s[0], s[1], s[4], s[5]),
          cdgh = _mm_set_epi32(s[2], s[3], s[6], s[7]);
  for (; count--; blocks += kBlock) {
    const __m128i old_abef = abef, old_cdgh = cdgh;
    __m128i w[16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) {
      if (i < 4) {
        w[i] = _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(blocks) + i),
                                big_endian);
      } else {
        const __m128i partial = _mm_add_epi32(_mm_sha256msg1_epu32(w[i - 4], w[i - 3]),
                                              _mm_alignr_epi8(w[i - 1], w[i - 2], 4));
        w[i] = _mm_sha256msg2_epu32(partial, w[i - 1]);
      }
      const __m128i words = _mm_add_epi32(w[i], k[i]);
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, words);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(words, words));
    }
    abef = _mm_add_epi32(abef, old_abef);
    cdgh = _mm_add_epi32(cdgh, old_cdgh);
  }
  const __m128i halves[] = {abef, cdgh};
  uint32_t lanes[8];
  std::memcpy(lanes, halves, sizeof lanes);
  for (const int lane : {3, 2, 7, 6, 1, 0, 5, 4}) *s++ = lanes[lane];
}

bool HasShaInstructions() {
  unsigned a, b = 0, c, d;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_SHA;
}
#endif

}  // namespace

Sha256::Sha256([[maybe_unused]] bool portable) : compress_(CompressPortably) {
#ifdef __x86_64__
  static const bool has_instructions = HasShaInstructions();
  if (has_instructions && !portable) compress_ = CompressWithShaInstructions;
#endif
  std::copy_n(TheConstants().initial, 8, state_);
}

Sha256& Sha256::Add(std::string_view bytes) {
  size_ += bytes.size();
  if (!pending_.empty()) {
    const size_t taken = std::min(kBlock - pending_.size(), bytes.size());
    pending_ += bytes.substr(0, taken);
    bytes.remove_prefix(taken);
    if (pending_.size() < kBlock) return *this;
    compress_(state_, pending_.data(), 1);
  }
  compress_(state_, bytes.data(), bytes.size() / kBlock);
  pending_ = bytes.substr(bytes.size() - bytes.size() % kBlock);
  return *this;
}

std::string Sha256::Finish() {
  const uint64_t bits = __builtin_bswap64(size_ * 8);
  Add("\x80" + std::string((2 * kBlock - 9 - size_ % kBlock) % kBlock, '\0'));
  Add({reinterpret_cast<const char*>(&bits), sizeof bits});
  char digits[kDigits + 1];
  for (int i = 0; i < 8; ++i) std::snprintf(digits + 8 * i, 9, "%08x", state_[i]);
  return digits;
}

}  // namespace rules_jax
