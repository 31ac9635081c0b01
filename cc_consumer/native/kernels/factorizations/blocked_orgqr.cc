#include "cc_consumer/native/kernels/factorizations/block_reflector.h"

namespace rules_jax::native {

void BlockedOrgqr(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, int64_t k,
                  void* a, const void* tau, int64_t block, void* work) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    const MatrixView<T> q = MatrixAt<T>(a, i, m, n);
    const auto set_to_identity = [&](int64_t begin, int64_t end) {
      for (int64_t j = begin; j < end; ++j) std::fill_n(&q(0, j), m, T()), q(j, j) = 1;
    };
    set_to_identity(k, n);
    for (int64_t index = (k + block - 1) / block; index--;) {
      const int64_t first = index * block, end = std::min(first + block, k);
      BlockReflector<T> reflectors(by, m - first, n, block, work);
      for (int64_t j = first; j < end; ++j)
        reflectors.Append(&q(first, j), static_cast<const T*>(tau)[i * k + j]);
      set_to_identity(first, end);
      reflectors.Apply(q.From(first, first), n - first, /*adjoint=*/false);
    }
  });
}

}  // namespace rules_jax::native
