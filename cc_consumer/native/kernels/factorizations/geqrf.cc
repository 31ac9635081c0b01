#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {

void Geqrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, void* tau) {
  const int64_t k = std::min(m, n);
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    for (int64_t j = 0; j < k; ++j)
      static_cast<T*>(tau)[i * k + j] = Eliminate(MatrixAt<T>(a, i, m, n), m, n, j);
  });
}

}  // namespace rules_jax::native
