#pragma once

#include "cc_consumer/native/kernels/factorizations/matrix.h"

// With internal linkage, the compiler specializes these for the strides that each routine uses.
namespace rules_jax::native {
namespace {

// Applies I - tau v vᴴ to the columns after j, where v is 1 and then column j below the diagonal.
// Inlined, it makes a QR take 1.4 times as many instructions.
template <typename T>
[[gnu::noinline]] void Reflect(MatrixView<T> a, int64_t m, int64_t n, int64_t j, T tau) {
  for (int64_t k = j + 1; tau != T() && k < n; ++k) {
    const auto term = [&](int64_t i) { return Multiply(Conjugate(a(i, j)), a(i, k)); };
    const T along = Multiply(a(j, k) + PairwiseSum(j + 1, m, term), tau);
    a(j, k) -= along;
    for (int64_t i = j + 1; i < m; ++i) a(i, k) -= Multiply(a(i, j), along);
  }
}

}  // namespace
}  // namespace rules_jax::native
