#include <string.h>

#include <algorithm>

#include "cc_consumer/native/kernels/sort.h"
#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {
namespace {

// A key above its element's position, so that no two are equal.
using Entry = uint64_t;
constexpr int kPasses = 4, kBuckets = 256;
static_assert(kRadixSortBytes >= kPasses * kBuckets * sizeof(uint32_t));
// Below this, clearing and adding up the counts takes longer than comparing.
constexpr int64_t kLeastForCounting = 64;

uint8_t DigitOf(Entry entry, int pass) { return entry >> (32 + 8 * pass); }

// Returns whichever of the two then holds them.
Entry* SortEntries(Entry* entries, Entry* spare, int64_t length, uint32_t* counts) {
  if (length < kLeastForCounting) {
    std::sort(entries, entries + length);
    return entries;
  }
  std::fill_n(counts, kPasses * kBuckets, 0);
  for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
    for (int pass = 0; pass < kPasses; ++pass)
      ++counts[pass * kBuckets + DigitOf(entries[i], pass)];
  }
  for (int pass = 0; pass < kPasses; ++pass, counts += kBuckets) {
    if (counts[DigitOf(entries[0], pass)] == length) continue;
    for (uint32_t bucket = 0, start = 0; bucket < kBuckets; ++bucket) {
      const uint32_t count = counts[bucket];
      counts[bucket] = start;
      start += count;
    }
    for (int64_t i = 0; i < length; ++i) spare[counts[DigitOf(entries[i], pass)]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

template <int64_t kWidth>
void Permute(const Entry* order, int64_t length, int64_t step, const char* from, char* to) {
  for (int64_t i = 0; i < length; ++i)
    memcpy(to + i * step, from + static_cast<uint32_t>(order[i]) * step, kWidth);
}

}  // namespace

void RadixSort(int64_t outer, int64_t length, int64_t inner, const void* keys,
               const SortedArray* arrays, int num_arrays, void* work) {
  Entry* const entries = static_cast<Entry*>(work);
  for (int64_t line = 0; line < outer * inner; ++line) {
    const int64_t start = line / inner * length * inner + line % inner;
    for (int64_t i = 0; i < length; ++i)
      entries[i] = Entry{static_cast<const uint32_t*>(keys)[start + i * inner]} << 32 | i;
    const Entry* const order = SortEntries(entries, entries + length, length,
                                           reinterpret_cast<uint32_t*>(entries + 2 * length));
    for (const SortedArray* array = arrays; array < arrays + num_arrays; ++array) {
      const int64_t width = array->width;
      const auto permute = width == 4   ? Permute<4>
                           : width == 1 ? Permute<1>
                           : width == 2 ? Permute<2>
                           : width == 8 ? Permute<8>
                                        : Permute<16>;
      permute(order, length, inner * width, static_cast<const char*>(array->from) + start * width,
              static_cast<char*>(array->to) + start * width);
    }
  }
}

}  // namespace rules_jax::native
