#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {
namespace {

template <typename T>
void Qr(MatrixView<T> a, int64_t m, int64_t n, T* tau) {
  using Real = decltype(std::real(T()));
  for (int64_t j = 0; j < std::min(m, n); ++j) {
    // In long double, no square overflows.
    const auto square = [](T value) {
      const long double real = std::real(value), imaginary = std::imag(value);
      return real * real + imaginary * imaginary;
    };
    const long double below = PairwiseSum(j + 1, m, [&](int64_t i) { return square(a(i, j)); });
    const T alpha = a(j, j);
    tau[j] = T();
    if (below == 0 && std::imag(alpha) == 0) continue;
    const Real beta = -std::copysign(Real(std::sqrt(below + square(alpha))), std::real(alpha));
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
