#include "cc_consumer/native/kernels/factorizations/triangular.h"

namespace rules_jax::native {

void BlockedTrsm(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n,
                 TrsmOptions options, const void* a, void* b) {
  const int64_t side = options.left ? m : n;
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    const MatrixView<T> matrix = MatrixAt<T>(a, i, side, side), sides = MatrixAt<T>(b, i, m, n);
    // X A = B is Aᵀ Xᵀ = Bᵀ.
    const bool is_transposed = options.transpose == options.left;
    const Triangle<T> triangle{{is_transposed ? matrix.Transposed() : matrix, options.conjugate},
                               options.lower != is_transposed,
                               options.unit_diagonal};
    SolveByHalves(by, triangle, options.left ? sides : sides.Transposed(), side,
                  options.left ? n : m);
  });
}

}  // namespace rules_jax::native
