#include "cc_consumer/native/kernels/spectral.h"
#include "cc_consumer/native/kernels/spectral/reflectors.h"
#include "cc_consumer/native/kernels/spectral/tridiagonal_divide.h"

namespace rules_jax::native {
namespace {

// With both axes reversed, which makes the upper triangle the lower one.
template <typename T>
MatrixView<T> Reversed(MatrixView<T> a, int64_t rows, int64_t columns) {
  return {&a(rows - 1, columns - 1), -a.down, -a.across};
}

// Reduces the Hermitian `a` to the real Qᴴ a Q, and returns Q.
template <typename T>
Reflectors<T> Tridiagonalize(MatrixView<T> a, Block tridiagonal, T* tau, T* product) {
  const int64_t n = tridiagonal.last + 1;
  for (int64_t j = 0; j + 1 < n; ++j) {
    const int64_t length = n - j - 1;
    const MatrixView<T> rest = From(a, j + 1, j + 1);
    T* const v = &a(j + 1, j);
    tau[j] = MakeReflector(From(a, j + 1, j), length);
    tridiagonal.e(j) = std::real(v[0]);
    if (tau[j] == T()) continue;

    // Reflecting both sides subtracts v wᴴ + w vᴴ, where w is `product` once it is corrected.
    v[0] = 1;
    const auto dot = [&](const T* x) {
      return PairwiseSum(0, length, [&](int64_t i) { return Multiply(Conjugate(x[i]), v[i]); });
    };
    for (int64_t i = 0; i < length; ++i) product[i] = Multiply(tau[j], dot(&rest(0, i)));
    const T correction = Multiply(tau[j], dot(product)) * 0.5;
    for (int64_t i = 0; i < length; ++i) product[i] -= Multiply(correction, v[i]);
    for (int64_t k = 0; k < length; ++k) {
      for (int64_t i = k; i < length; ++i) {
        rest(i, k) -= Multiply(v[i], Conjugate(product[k])) + Multiply(product[i], Conjugate(v[k]));
        rest(k, i) = Conjugate(rest(i, k));
      }
      rest(k, k) = std::real(rest(k, k));
    }
  }
  for (int64_t j = 0; j < n; ++j) tridiagonal.d(j) = std::real(a(j, j));
  return {a, tau, n, n - 1, 1};
}

template <typename T>
bool Decompose(MatrixView<T> a, int64_t n, bool lower, MatrixView<T> vectors, RealOf<T>* values,
               Arena arena) {
  using W = Wide<T>;
  if (n == 1) {  // LAPACK takes even a NaN.
    values[0] = std::real(a(0, 0));
    vectors(0, 0) = 1;
    return true;
  }
  const MatrixView<W> matrix = arena.TakeMatrix<W>(n, n), column = arena.TakeMatrix<W>(n, 1);
  W* const tau = arena.Take<W>(n);
  const Band band{arena.Take<double>(n), arena.Take<double>(n), n};
  const Basis basis = Basis::Identity(arena, n);

  // LAPACK reduces an upper triangle from its last column.
  const MatrixView<T> source = lower ? a : Reversed(a, n, n);
  for (int64_t j = 0; j < n; ++j) {
    matrix(j, j) = std::real(source(j, j));
    for (int64_t i = j + 1; i < n; ++i) matrix(j, i) = Conjugate(matrix(i, j) = source(i, j));
  }
  const double scale = ScaleIfFinite(matrix.data, n * n);
  if (scale == 0) return false;
  const Block rows = lower ? Block(band, 0, n - 1) : Block(band, n - 1, 0);
  const Reflectors<W> q = Tridiagonalize(matrix, rows, tau, column.data);
  if (!DivideTridiagonal(band, basis, kRoundoff<T>, arena)) return false;

  for (int64_t j = 0; j < n; ++j) {
    values[j] = RealOf<T>(band.diagonal[j] / scale);
    for (int64_t i = 0; i < n; ++i) column(i, 0) = basis[j][rows.Row(i)];
    q.ApplyTo(column);
    for (int64_t i = 0; i < n; ++i) vectors(rows.Row(i), j) = T(column(i, 0));
  }
  return true;
}

}  // namespace

void Eigh(Type type, int64_t batch, int64_t n, bool lower, const void* a, void* vectors,
          void* values, int32_t* info, void* workspace) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    info[i] = n > 0 && !Decompose(MatrixAt<T>(a, i, n, n), n, lower, MatrixAt<T>(vectors, i, n, n),
                                  static_cast<RealOf<T>*>(values) + i * n, Arena(workspace));
  });
}

}  // namespace rules_jax::native
