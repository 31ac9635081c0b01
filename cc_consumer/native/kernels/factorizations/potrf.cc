#include "cc_consumer/native/kernels/factorizations/cholesky.h"

namespace rules_jax::native {

void Potrf(Type type, int64_t batch, int64_t n, bool lower, void* a, int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    const auto matrix = MatrixAt<decltype(zero)>(a, i, n, n);
    info[i] = Cholesky(lower ? matrix : matrix.Transposed(), n);
  });
}

}  // namespace rules_jax::native
