#include "cc_consumer/native/kernels/factorizations/block_reflector.h"
#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {

void BlockedGeqrf(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, void* a,
                  void* tau, int64_t block, void* work) {
  const int64_t k = std::min(m, n);
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    for (int64_t first = 0; first < k; first += block) {
      const MatrixView<T> corner = MatrixAt<T>(a, i, m, n).From(first, first);
      const int64_t count = std::min(block, k - first);
      BlockReflector<T> reflectors(by, m - first, n, block, work);
      for (int64_t j = 0; j < count; ++j) {
        reflectors.Apply(corner.From(0, j), 1, /*adjoint=*/true);
        T& scale = static_cast<T*>(tau)[i * k + first + j];
        scale = Eliminate(corner, m - first, j + 1, j);
        reflectors.Append(&corner(0, j), scale);
      }
      reflectors.Apply(corner.From(0, count), n - first - count, /*adjoint=*/true);
    }
  });
}

}  // namespace rules_jax::native
