#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {
namespace {

// A power of two that keeps the squares of column `j` in range, from row `j` down. Only doubles
// need one, and only where a long double is no wider, as on macOS and Cortex-M.
template <typename T>
long double ScaleOfColumn(MatrixView<T> a, int64_t m, int64_t j) {
  if constexpr (sizeof(std::real(T())) == sizeof(long double)) {
    double largest = 0;
    for (int64_t i = j; i < m; ++i)
      largest = std::max({largest, std::abs(std::real(a(i, j))), std::abs(std::imag(a(i, j)))});
    if (largest > 1e100) return 0x1p-600;
    if (largest < 1e-100) return 0x1p600;
  }
  return 1;
}

template <typename T>
void Qr(MatrixView<T> a, int64_t m, int64_t n, T* tau) {
  using Real = decltype(std::real(T()));
  for (int64_t j = 0; j < std::min(m, n); ++j) {
    const long double scale = ScaleOfColumn(a, m, j);
    const auto square = [scale](T value) {
      const long double real = scale * std::real(value), imaginary = scale * std::imag(value);
      return real * real + imaginary * imaginary;
    };
    const long double below = PairwiseSum(j + 1, m, [&](int64_t i) { return square(a(i, j)); });
    const T alpha = a(j, j);
    tau[j] = T();
    if (below == 0 && std::imag(alpha) == 0) continue;
    const Real norm = std::sqrt(below + square(alpha)) / scale;
    const Real beta = -std::copysign(norm, std::real(alpha));
    tau[j] = (beta - alpha) / beta;
    for (int64_t i = j + 1; i < m; ++i) a(i, j) /= alpha - beta;
    a(j, j) = beta;
    Reflect(a, m, n, j, Conjugate(tau[j]));
  }
}

}  // namespace

void Geqrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, void* tau) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    Qr(MatrixAt<T>(a, i, m, n), m, n, static_cast<T*>(tau) + i * std::min(m, n));
  });
}

}  // namespace rules_jax::native
