#include "cc_consumer/native/kernels/factorizations/substitution.h"

namespace rules_jax::native {
namespace {

template <typename T>
void SolveTriangular(MatrixView<T> a, MatrixView<T> b, int64_t m, int64_t n, TrsmOptions options) {
  if (!m || !n) return;
  // X A = B is Aᵀ Xᵀ = Bᵀ.
  if (!options.left) b = b.Transposed(), std::swap(m, n);
  if (options.transpose == options.left) a = a.Transposed(), options.lower = !options.lower;
  // An upper triangular system is a lower one, read from its end.
  if (!options.lower) {
    a = {&a(m - 1, m - 1), -a.down, -a.across};
    b = {&b(m - 1, 0), -b.down, b.across};
  }
  const auto entry = [=](int64_t i, int64_t j) {
    return options.conjugate ? Conjugate(a(i, j)) : a(i, j);
  };
  for (int64_t column = 0; column < n; ++column)
    SubstituteForward(m, options.unit_diagonal, ColumnOf(b, column), entry);
}

}  // namespace

void Trsm(Type type, int64_t batch, int64_t m, int64_t n, TrsmOptions options, const void* a,
          void* b) {
  const int64_t side = options.left ? m : n;
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    SolveTriangular(MatrixAt<T>(a, i, side, side), MatrixAt<T>(b, i, m, n), m, n, options);
  });
}

}  // namespace rules_jax::native
