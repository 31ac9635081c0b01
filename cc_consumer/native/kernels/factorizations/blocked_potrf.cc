#include "cc_consumer/native/kernels/factorizations/cholesky.h"
#include "cc_consumer/native/kernels/factorizations/triangular.h"

namespace rules_jax::native {
namespace {

template <typename T>
constexpr int64_t kMaxDiagonalBlock = sizeof(T) > 8 ? 16 : 32;

// The matmul does the whole block, but LAPACK leaves the upper triangle as it is.
template <typename T>
[[gnu::noinline]] void SubtractSmallSquare(const Multiplier& by, MatrixView<T> c, MatrixView<T> a,
                                           int64_t n, int64_t k) {
  T upper[kMaxDiagonalBlock<T> * (kMaxDiagonalBlock<T> - 1) / 2];
  for (int64_t j = 1, at = 0; j < n; ++j) {
    for (int64_t i = 0; i < j; ++i) upper[at++] = c(i, j);
  }
  SubtractProduct(by, c, a, Adjoint(a), {n, n, k});
  for (int64_t j = 1, at = 0; j < n; ++j) {
    for (int64_t i = 0; i < j; ++i) c(i, j) = upper[at++];
  }
}

// Takes a aᴴ from the lower triangle of `c`.
template <typename T>
void SubtractSquare(const Multiplier& by, MatrixView<T> c, MatrixView<T> a, int64_t n, int64_t k) {
  if (n <= kMaxDiagonalBlock<T>) return SubtractSmallSquare(by, c, a, n, k);
  const int64_t half = Half(n);
  SubtractSquare(by, c, a, half, k);
  SubtractProduct(by, c.From(half, 0), a.From(half, 0), Adjoint(a), {n - half, half, k});
  SubtractSquare(by, c.From(half, half), a.From(half, 0), n - half, k);
}

// As Cholesky, on columns of one length, which the compiler puts in vectors. What they hold above
// the diagonal reaches no result.
template <typename T>
[[gnu::noinline]] int32_t CholeskyOfBlock(MatrixView<T> a, int64_t n) {
  constexpr int64_t kRows = kMaxSubstitutedRows<T>;
  T factor[kRows][kRows] = {};
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = j; i < n; ++i) factor[j][i] = a(i, j);
  }
  for (int64_t j = 0; j < n; ++j) {
    T sums[kRows] = {};
    for (int64_t k = 0; k < j; ++k) {
      const T scale = factor[k][j];
#pragma GCC unroll 16
      for (int64_t i = 0; i < kRows; ++i) sums[i] += factor[k][i] * scale;
    }
    T* const column = factor[j];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kRows; ++i) column[i] -= sums[i];
    if (column[j] <= 0) return j + 1;
    const T root = std::sqrt(column[j]);
    DivideAll(column, kRows, root);
    a(j, j) = root;
    for (int64_t i = j + 1; i < n; ++i) a(i, j) = column[i];
  }
  return 0;
}

template <typename T>
int32_t CholeskyByHalves(const Multiplier& by, MatrixView<T> a, int64_t n) {
  if (n <= kMaxSubstitutedRows<T>) {
    if constexpr (std::is_floating_point_v<T>) return CholeskyOfBlock(a, n);
    return Cholesky(a, n);
  }
  const int64_t half = Half(n), rest = n - half;
  if (const int32_t info = CholeskyByHalves(by, a, half)) return info;
  // X Lᴴ = B is conj(L) Xᵀ = Bᵀ.
  const Triangle<T> factor{{a, /*conjugate=*/true}, /*lower=*/true, /*unit_diagonal=*/false};
  SolveByHalves(by, factor, a.From(half, 0).Transposed(), half, rest);
  SubtractSquare(by, a.From(half, half), a.From(half, 0), rest, half);
  const int32_t info = CholeskyByHalves(by, a.From(half, half), rest);
  return info ? info + half : 0;
}

}  // namespace

void BlockedPotrf(const Multiplier& by, Type type, int64_t batch, int64_t n, bool lower, void* a,
                  int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    const auto matrix = MatrixAt<decltype(zero)>(a, i, n, n);
    info[i] = CholeskyByHalves(by, lower ? matrix : matrix.Transposed(), n);
  });
}

}  // namespace rules_jax::native
