#include "cc_consumer/native/kernels/factorizations/matrix.h"

namespace rules_jax::native {
namespace {

// Q is the product of I - tau v vᴴ over the first k columns of `a`, as Geqrf leaves them.
template <typename T>
void MultiplyByQ(MatrixView<T> a, const T* tau, MatrixView<T> c, int64_t m, int64_t n, int64_t k,
                 OrmqrOptions options) {
  // C Q is (Qᵀ Cᵀ)ᵀ, and transposing a reflector conjugates its v.
  if (!options.left) c = c.Transposed(), std::swap(m, n);
  for (int64_t step = 0; step < k; ++step) {
    const int64_t j = options.left == options.adjoint ? step : k - 1 - step;
    const T scale = options.adjoint ? Conjugate(tau[j]) : tau[j];
    const auto v = [&](int64_t i) { return options.left ? a(i, j) : Conjugate(a(i, j)); };
    for (int64_t column = 0; scale != T() && column < n; ++column) {
      const auto term = [&](int64_t i) { return Multiply(Conjugate(v(i)), c(i, column)); };
      const T along = Multiply(c(j, column) + PairwiseSum(j + 1, m, term), scale);
      c(j, column) -= along;
      for (int64_t i = j + 1; i < m; ++i) c(i, column) -= Multiply(v(i), along);
    }
  }
}

}  // namespace

void Ormqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, OrmqrOptions options,
           int64_t a_columns, const void* a, const void* tau, void* c) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    MultiplyByQ(MatrixAt<T>(a, i, options.left ? m : n, a_columns),
                static_cast<const T*>(tau) + i * k, MatrixAt<T>(c, i, m, n), m, n, k, options);
  });
}

}  // namespace rules_jax::native
