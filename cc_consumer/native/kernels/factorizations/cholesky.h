#pragma once

#include "cc_consumer/native/kernels/factorizations/substitution.h"

namespace rules_jax::native {
namespace {

// Of the lower triangle. It returns LAPACK's `info`.
template <typename T>
int32_t Cholesky(MatrixView<T> a, int64_t n) {
  for (int64_t j = 0; j < n; ++j) {
    SubtractProducts(j, n, j, ColumnOf(a, j), a, [=](int64_t k) { return Conjugate(a(j, k)); });
    if (std::real(a(j, j)) <= 0) return j + 1;  // As in OpenBLAS, a NaN is no failure.
    const auto root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (int64_t i = j + 1; i < n; ++i) a(i, j) /= root;
  }
  return 0;
}

}  // namespace

}  // namespace rules_jax::native
