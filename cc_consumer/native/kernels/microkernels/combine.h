// How reductions and pooling combine two vectors.
#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

enum class Reduction { kSum, kSumOfProducts, kMax, kMin };

template <Reduction kKind>
constexpr float kIdentity = kKind == Reduction::kMax   ? -__builtin_inff()
                            : kKind == Reduction::kMin ? __builtin_inff()
                                                       : 0;

inline Vector<int32_t> IsEitherNan(Vector<float> a, Vector<float> b) { return (a != a) | (b != b); }

// As in JAX, a NaN wins, and 0 is more than -0. Only sums are also of doubles.
template <Reduction kKind, typename Values>
inline Values Combine(Values a, Values b) {
  using Bits = Vector<int32_t>;
  if constexpr (kKind == Reduction::kMax) {
    return (Values)(((Bits)(a > b ? a : b) & (Bits)(b > a ? b : a)) | IsEitherNan(a, b));
  } else if constexpr (kKind == Reduction::kMin) {
    return (Values)((Bits)(a < b ? a : b) | (Bits)(b < a ? b : a));
  } else {
    return a + b;
  }
}

}  // namespace
}  // namespace rules_jax::native
