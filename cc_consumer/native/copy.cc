#include "cc_consumer/native/runtime.h"

namespace rules_jax::native {
namespace {

template <size_t kWidth>
char* RearrangeAxes(char* to, const char* from, const Axis* axes, int rank) {
  for (int64_t i = 0; i < axes->size; ++i, from += axes->source_stride * kWidth) {
    if (rank > 1) {
      to = RearrangeAxes<kWidth>(to, from, axes + 1, rank - 1);
    } else {
      memcpy(to, from, kWidth);
      to += kWidth;
    }
  }
  return to;
}

}  // namespace

void Rearrange(void* to, const void* from, size_t width, const Axis* axes, int rank) {
  constexpr decltype(&RearrangeAxes<1>) kByWidth[] = {
      RearrangeAxes<1>, RearrangeAxes<2>, RearrangeAxes<4>, RearrangeAxes<8>, RearrangeAxes<16>};
  kByWidth[__builtin_ctzl(width)](static_cast<char*>(to), static_cast<const char*>(from), axes,
                                  rank);
}

void Pack(void* to, const void* from, int64_t count, int bits) {
  memset(to, 0, (count * bits + 7) / 8);
  for (int64_t i = 0; i < count; ++i) {
    const int value = static_cast<const uint8_t*>(from)[i] & ((1 << bits) - 1);
    static_cast<uint8_t*>(to)[i * bits / 8] |= value << i * bits % 8;
  }
}

void Unpack(void* to, const void* from, int64_t count, int bits) {
  for (int64_t i = 0; i < count; ++i) {
    const int byte = static_cast<const uint8_t*>(from)[i * bits / 8];
    static_cast<uint8_t*>(to)[i] = byte >> i * bits % 8 & ((1 << bits) - 1);
  }
}

}  // namespace rules_jax::native
