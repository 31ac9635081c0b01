// The step that joins two solved halves in divide and conquer. In their bases, the whole matrix (or
// for an SVD its Gram matrix) is a diagonal one plus rho z zᵀ. Its eigenvalues are the roots x of
// 1 + rho Σ z[i]² / (pole[i] - x), where the poles are that diagonal.
#pragma once

#include <string.h>

#include "cc_consumer/native/kernels/spectral/rotations.h"

namespace rules_jax::native {
namespace {

// LAPACK divides a larger matrix, and gives the QR iteration the rest.
constexpr int64_t kLargestUndivided = 25;

// The first number from `low` to `high`, both positive, for which `is_past` holds. Bisecting their
// bits finds it to the last place in at most 63 steps, however small it is.
template <typename Predicate>
double Bisect(double low, double high, const Predicate& is_past) {
  uint64_t before, after;
  memcpy(&before, &low, sizeof low);
  memcpy(&after, &high, sizeof high);
  while (before + 1 < after) {
    const uint64_t middle = before + (after - before) / 2;
    double value;
    memcpy(&value, &middle, sizeof value);
    (is_past(value) ? after : before) = middle;
  }
  memcpy(&high, &after, sizeof high);
  return high;
}

class SecularEquation {
 public:
  // The poles are the band's diagonal, or for an SVD its squares. It takes n * (n + 5) doubles.
  SecularEquation(Band band, bool is_svd, Arena arena)
      : d_(band.diagonal),
        is_svd_(is_svd),
        z_(arena.Take<double>(band.size)),
        exact_z_(arena.Take<double>(band.size)),
        offsets_(arena.Take<double>(band.size)),
        coefficients_(arena.Take<double>(band.size)),
        old_columns_(arena.Take<double>(band.size * band.size)),
        rows_(arena.Take<int32_t>(band.size)),
        origins_(arena.Take<int32_t>(band.size)) {}

  double& z(int64_t row) { return z_[row]; }

  // Takes the rows from `first` to before `end` as the poles, but for `skipped`. It leaves out
  // those that are roots already: z is negligible there, or a rotation of `bases` makes it so.
  template <typename Bases>
  void Deflate(int64_t first, int64_t end, int64_t skipped, double rho, double tolerance,
               Bases bases) {
    rho_ = rho;
    int64_t candidates = 0;
    for (int64_t row = first; row < end; ++row) {
      if (row == skipped || rho * std::abs(z_[row]) <= tolerance) continue;
      int64_t i = candidates++;
      for (; i > 0 && d_[rows_[i - 1]] > d_[row]; --i) rows_[i] = rows_[i - 1];
      rows_[i] = row;
    }
    count_ = 0;
    for (int64_t i = 0; i < candidates; ++i) {
      if (i + 1 == candidates || !FoldInto(rows_[i], rows_[i + 1], tolerance, bases)) {
        rows_[count_++] = rows_[i];
      }
    }
  }

  // Adds the pole at 0 that an SVD has, and keeps it apart from the next.
  void AddZeroPole(int64_t row, double tolerance) {
    if (count_ > 0) d_[rows_[0]] = std::max(d_[rows_[0]], tolerance / 2);
    for (int64_t i = count_++; i > 0; --i) rows_[i] = rows_[i - 1];
    rows_[0] = row;
    d_[row] = 0;
    if (std::abs(z_[row]) <= tolerance) z_[row] = tolerance;
  }

  void FindRoots() {
    for (int64_t j = 0; j < count_; ++j) FindRoot(j);
    // Gu and Eisenstat's z, for which the rounded roots are exact. It keeps the vectors orthogonal.
    for (int64_t i = 0; i < count_; ++i) {
      double square = -PoleMinusRoot(i, i);
      for (int64_t j = 0; j < count_; ++j) square *= j == i ? 1 : PoleMinusRoot(i, j) / Gap(i, j);
      exact_z_[i] = std::copysign(std::sqrt(square), z_[rows_[i]]);
    }
  }

  // Replaces the poles' columns with the eigenvectors, or with one side's singular vectors.
  void Transform(Basis basis, bool is_left = false) {
    const Basis old{old_columns_, basis.size};
    for (int64_t i = 0; i < count_; ++i) std::copy_n(basis[rows_[i]], basis.size, old[i]);
    for (int64_t j = 0; j < count_; ++j) {
      for (int64_t i = 0; i < count_; ++i) {
        const double right = exact_z_[i] / PoleMinusRoot(i, j);
        coefficients_[i] = !is_left ? right : i == 0 ? -1 : d_[rows_[i]] * right;
      }
      const auto square = [&](int64_t i) { return coefficients_[i] * coefficients_[i]; };
      double length = std::sqrt(PairwiseSum(0, count_, square));
      if (count_ == 1 && exact_z_[0] > 0) length = -length;  // LAPACK keeps a lone vector's sign.
      double* const column = basis[rows_[j]];
      std::fill_n(column, basis.size, 0.0);
      for (int64_t i = 0; i < count_; ++i) {
        const double coefficient = coefficients_[i] / length;
        for (int64_t row = 0; row < basis.size; ++row) column[row] += coefficient * old[i][row];
      }
    }
  }

  // Replaces the poles on the diagonal with the eigenvalues or singular values. It comes last.
  void StoreRoots() {
    for (int64_t j = 0; j < count_; ++j) {
      const double origin = d_[rows_[origins_[j]]];
      offsets_[j] = is_svd_ ? std::sqrt(origin * origin + offsets_[j]) : origin + offsets_[j];
    }
    for (int64_t j = 0; j < count_; ++j) d_[rows_[j]] = offsets_[j];
  }

 private:
  // Rotates all of z[row] into z[next], if their poles are close enough for that to do no harm.
  template <typename Bases>
  bool FoldInto(int64_t row, int64_t next, double tolerance, Bases bases) {
    const double length = Hypot(z_[row], z_[next]), gap = d_[next] - d_[row];
    const Rotation rotation{z_[next] / length, -z_[row] / length};
    if (std::abs(is_svd_ ? gap : gap * rotation.c * rotation.s) > tolerance) return false;
    z_[next] = length;
    bases.Rotate(row, next, rotation);
    const double moved = gap * rotation.s * rotation.s;
    d_[row] += moved;
    d_[next] -= moved;
    return true;
  }

  // Pole i minus pole j.
  double Gap(int64_t i, int64_t j) const {
    const double a = d_[rows_[i]], b = d_[rows_[j]];
    return is_svd_ ? (a - b) * (a + b) : a - b;
  }

  // A root is held as an offset from its nearest pole, so this loses no digits.
  double PoleMinusRoot(int64_t i, int64_t j) const { return Gap(i, origins_[j]) - offsets_[j]; }

  double Weight(int64_t i) const { return rho_ * z_[rows_[i]] * z_[rows_[i]]; }

  // It rises from one pole to the next.
  double Evaluate(int64_t origin, double offset) const {
    const auto term = [&](int64_t i) { return Weight(i) / (Gap(i, origin) - offset); };
    return 1 + PairwiseSum(0, count_, term);
  }

  // Root j lies above pole j: below the next one, or within the sum of the weights of the last.
  void FindRoot(int64_t j) {
    const bool is_last = j + 1 == count_;
    const auto weight = [&](int64_t i) { return Weight(i); };
    const double reach = is_last ? PairwiseSum(0, count_, weight) : Gap(j + 1, j) / 2;
    const bool is_nearer_next = !is_last && Evaluate(j, reach) < 0;
    const double direction = is_nearer_next ? -1 : 1;
    origins_[j] = j + is_nearer_next;
    offsets_[j] = direction * Bisect(kSmallestNormal, reach, [&](double distance) {
                    return direction * Evaluate(origins_[j], direction * distance) >= 0;
                  });
  }

  double* d_;
  bool is_svd_;
  double rho_ = 1;
  int64_t count_ = 0;
  // z_ is indexed by row, and the other arrays by pole or root, in ascending order.
  double *z_, *exact_z_, *offsets_, *coefficients_, *old_columns_;
  int32_t *rows_, *origins_;
};

}  // namespace
}  // namespace rules_jax::native
