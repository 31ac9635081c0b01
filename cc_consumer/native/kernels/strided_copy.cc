#include "cc_consumer/native/kernels/strided_copy.h"

#include <string.h>

namespace rules_jax::native {
namespace {

template <size_t kWidth>
char* CopyAxes(char* to, const char* from, const Axis* axes, int rank) {
  for (int64_t i = 0; i < axes->size; ++i, from += axes->source_stride * kWidth) {
    if (rank > 1) {
      to = CopyAxes<kWidth>(to, from, axes + 1, rank - 1);
    } else {
      memcpy(to, from, kWidth);
      to += kWidth;
    }
  }
  return to;
}

}  // namespace

void StridedCopy(void* to, const void* from, size_t width, const Axis* axes, int rank) {
  constexpr decltype(&CopyAxes<1>) kByWidth[] = {CopyAxes<1>, CopyAxes<2>, CopyAxes<4>, CopyAxes<8>,
                                                 CopyAxes<16>};
  kByWidth[__builtin_ctzl(width)](static_cast<char*>(to), static_cast<const char*>(from), axes,
                                  rank);
}

}  // namespace rules_jax::native
