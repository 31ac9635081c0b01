#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

// Plain loops, which the compiler vectorizes.
template <typename Byte>
void WidenRows(const char* first, const char* second, int64_t count, int16_t* to) {
  const auto* __restrict a = reinterpret_cast<const Byte*>(first);
  const auto* __restrict b = reinterpret_cast<const Byte*>(second);
  auto* __restrict pairs = to;
  if (b) {
    for (int64_t i = 0; i < count; ++i) pairs[2 * i] = a[i], pairs[2 * i + 1] = b[i];
  } else {
    for (int64_t i = 0; i < count; ++i) pairs[i] = a[i];
  }
}

}  // namespace
}  // namespace rules_jax::native
