#include "cc_consumer/native/kernels/spectral.h"
#include "cc_consumer/native/kernels/spectral/bidiagonal_divide.h"
#include "cc_consumer/native/kernels/spectral/reflectors.h"

namespace rules_jax::native {
namespace {

// One side's unitary factor in the reduction to a bidiagonal matrix: `outer` times `inner`.
template <typename T>
struct Side {
  // Multiplies it by column j of `basis`, which is extended with the identity.
  void Column(Basis basis, int64_t j, MatrixView<T> column) const {
    for (int64_t i = 0; i < std::max(outer.rows, inner.rows); ++i) {
      column(i, 0) = std::max(i, j) < basis.size ? basis[j][i] : i == j;
    }
    inner.ApplyTo(column);
    outer.ApplyTo(column);
  }

  Reflectors<T> inner, outer;
};

// A matrix as left × band × rightᴴ.
template <typename T>
struct Bidiagonalization {
  Side<T> left, right;
  bool is_lower = false;
};

// Reduces `a`, which has as many columns as `band` has rows, to an upper bidiagonal matrix.
template <typename T>
Bidiagonalization<T> Bidiagonalize(MatrixView<T> a, int64_t rows, Band band, Arena& arena) {
  const int64_t k = band.size;
  const MatrixView<T> transposed = a.Transposed();
  const Reflectors<T> left{a, arena.Take<T>(k), rows, k, 0};
  const Reflectors<T> right{transposed, arena.Take<T>(k), k, k - 1, 1};
  for (int64_t j = 0; j < k; ++j) {
    left.tau[j] = EliminateColumn(From(a, j, j), rows - j, k - j);
    band.diagonal[j] = std::real(a(j, j));
    if (j + 1 == k) break;
    // Reflecting the transpose, and not the adjoint, gives the reflector's conjugate.
    right.tau[j] = Conjugate(EliminateColumn(From(transposed, j + 1, j), k - j - 1, rows - j));
    for (int64_t i = j + 2; i < k; ++i) a(j, i) = Conjugate(a(j, i));
    band.off_diagonal[j] = std::real(a(j, j + 1));
  }
  return {{left, {}}, {right, {}}};
}

// The length from which LAPACK first reduces a matrix of that width to a triangle.
template <typename T>
int64_t LongLength(int64_t width, SvdDriver driver) {
  if (driver == SvdDriver::kGesvd) return width * 8 / 5;
  return kIsComplex<T> ? width * 17 / 9 : width * 11 / 6;
}

// Reduces a matrix as `driver` does. `tall` is that matrix, or its adjoint if `is_wide`.
template <typename T>
Bidiagonalization<T> Reduce(MatrixView<T> tall, int64_t length, bool is_wide, SvdDriver driver,
                            Band band, Arena& arena) {
  const int64_t k = band.size;
  if (length < LongLength<T>(k, driver)) {
    const Bidiagonalization<T> reduced = Bidiagonalize(tall, length, band, arena);
    return is_wide ? Bidiagonalization<T>{reduced.right, reduced.left, true} : reduced;
  }
  const Reflectors<T> q{tall, arena.Take<T>(k), length, k, 0};
  for (int64_t j = 0; j < k; ++j) q.tau[j] = EliminateColumn(From(tall, j, j), length - j, k - j);
  const MatrixView<T> triangle = arena.TakeMatrix<T>(k, k);
  for (int64_t j = 0; j < k; ++j) {
    for (int64_t i = 0; i < k; ++i) {
      if (is_wide) triangle(j, i) = i <= j ? Conjugate(tall(i, j)) : T();
      if (!is_wide) triangle(i, j) = i <= j ? tall(i, j) : T();
    }
  }
  Bidiagonalization<T> reduced = Bidiagonalize(triangle, k, band, arena);
  (is_wide ? reduced.right : reduced.left).outer = q;
  return reduced;
}

struct Problem {
  int64_t m, n;
  // How many singular vectors of each side are wanted.
  int64_t left_count, right_count;
  SvdDriver driver;
};

template <typename T>
bool Decompose(Problem problem, MatrixView<T> a, RealOf<T>* values, MatrixView<T> u,
               MatrixView<T> vt, Arena arena) {
  using W = Wide<T>;
  const auto [m, n, left_count, right_count, driver] = problem;
  const int64_t k = std::min(m, n), length = std::max(m, n), basis_size = left_count ? k : 0;
  const MatrixView<W> tall = arena.TakeMatrix<W>(length, k);
  const MatrixView<W> column = arena.TakeMatrix<W>(length, 1);
  const Band band{arena.Take<double>(k), arena.Take<double>(k), k};
  const SingularVectors bases{Basis::Identity(arena, basis_size),
                              Basis::Identity(arena, basis_size)};

  for (int64_t j = 0; j < k; ++j) {
    for (int64_t i = 0; i < length; ++i) tall(i, j) = m < n ? Conjugate(a(j, i)) : a(i, j);
  }
  const double scale = ScaleIfFinite(tall.data, length * k);
  if (scale == 0) return false;
  const Bidiagonalization<W> reduced = Reduce(tall, length, m < n, driver, band, arena);
  if (reduced.is_lower) RotateToUpper(band, bases.left);
  // Without vectors, there are no signs to match.
  const double roundoff = basis_size ? kRoundoff<T> : kRoundoff<W>;
  const bool has_converged = basis_size && driver == SvdDriver::kGesdd
                                 ? DivideBidiagonal(band, bases, roundoff, arena)
                                 : DiagonalizeBidiagonal(band, bases, roundoff);
  if (!has_converged) return false;

  for (int64_t j = 0; j < k; ++j) values[j] = RealOf<T>(band.diagonal[j] / scale);
  for (int64_t j = 0; j < left_count; ++j) {
    reduced.left.Column(bases.left, j, column);
    for (int64_t i = 0; i < m; ++i) u(i, j) = T(column(i, 0));
  }
  for (int64_t j = 0; j < right_count; ++j) {
    reduced.right.Column(bases.right, j, column);
    for (int64_t i = 0; i < n; ++i) vt(j, i) = T(Conjugate(column(i, 0)));
  }
  return true;
}

}  // namespace

void Svd(Type type, int64_t batch, int64_t m, int64_t n, SvdVectors vectors, SvdDriver driver,
         const void* a, void* values, void* u, void* vt, int32_t* info, void* workspace) {
  const int64_t k = std::min(m, n), thin = vectors == SvdVectors::kThin ? k : 0;
  const bool is_full = vectors == SvdVectors::kFull;
  const Problem problem{m, n, is_full ? m : thin, is_full ? n : thin, driver};
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    info[i] = k > 0 &&
              !Decompose(problem, MatrixAt<T>(a, i, m, n), static_cast<RealOf<T>*>(values) + i * k,
                         MatrixAt<T>(u, i, m, problem.left_count),
                         MatrixAt<T>(vt, i, problem.right_count, n), Arena(workspace));
  });
}

}  // namespace rules_jax::native
