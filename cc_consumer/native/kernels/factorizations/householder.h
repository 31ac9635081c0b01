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

// A power of two that keeps the squares of column `j` in range, from row `first` down. Only doubles
// need one, and only where a long double is no wider, as on macOS and Cortex-M.
template <typename T>
long double ScaleOfColumn(MatrixView<T> a, int64_t first, int64_t m, int64_t j) {
  if constexpr (sizeof(std::real(T())) == sizeof(long double)) {
    double largest = 0;
    for (int64_t i = first; i < m; ++i)
      largest = std::max({largest, std::abs(std::real(a(i, j))), std::abs(std::imag(a(i, j)))});
    if (largest > 1e100) return 0x1p-600;
    if (largest < 1e-100) return 0x1p600;
  }
  return 1;
}

template <typename T>
long double ScaledSquare(T value, long double scale) {
  const long double real = scale * std::real(value), imaginary = scale * std::imag(value);
  return real * real + imaginary * imaginary;
}

// One step of a QR factorization. It leaves a reflector below the diagonal, and returns its tau.
template <typename T>
T Eliminate(MatrixView<T> a, int64_t m, int64_t n, int64_t j) {
  using Real = decltype(std::real(T()));
  const long double scale = ScaleOfColumn(a, j, m, j);
  const auto square = [&](int64_t i) { return ScaledSquare(a(i, j), scale); };
  const long double below = PairwiseSum(j + 1, m, square);
  const T alpha = a(j, j);
  if (below == 0 && std::imag(alpha) == 0) return T();
  const Real norm = std::sqrt(below + square(j)) / scale;
  const Real beta = -std::copysign(norm, std::real(alpha));
  const T tau = (beta - alpha) / beta;
  for (int64_t i = j + 1; i < m; ++i) a(i, j) /= alpha - beta;
  a(j, j) = beta;
  Reflect(a, m, n, j, Conjugate(tau));
  return tau;
}

}  // namespace
}  // namespace rules_jax::native
