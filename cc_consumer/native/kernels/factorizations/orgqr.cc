#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {
namespace {

template <typename T>
void FormQ(MatrixView<T> a, int64_t m, int64_t n, int64_t k, const T* tau) {
  for (int64_t j = n; j--;) {
    const T scale = j < k ? tau[j] : T();
    Reflect(a, m, n, j, scale);
    for (int64_t i = 0; i < m; ++i) {
      a(i, j) = i == j ? T(1) - scale : i > j && j < k ? -scale * a(i, j) : T();
    }
  }
}

}  // namespace

void Orgqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, void* a, const void* tau) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    FormQ(MatrixAt<T>(a, i, m, n), m, n, k, static_cast<const T*>(tau) + i * k);
  });
}

}  // namespace rules_jax::native
