#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

struct Axis {
  int64_t size, source_stride;
};
// Copies elements of `width` bytes to a dense `to`, whose dimensions are `axes`, outermost first.
void StridedCopy(void* to, const void* from, size_t width, const Axis* axes, int rank);

}  // namespace rules_jax::native
