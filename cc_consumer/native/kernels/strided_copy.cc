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

}  // namespace rules_jax::native
