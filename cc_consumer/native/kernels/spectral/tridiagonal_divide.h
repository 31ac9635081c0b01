// Cuppen's divide and conquer on a symmetric tridiagonal matrix, cut where LAPACK's stedc cuts it.
#pragma once

#include "cc_consumer/native/kernels/spectral/secular_equation.h"
#include "cc_consumer/native/kernels/spectral/tridiagonal_qr.h"

namespace rules_jax::native {
namespace {

struct TridiagonalDivider {
  // Diagonalizes `size` rows from `first` on, by halving them `levels` times.
  bool Solve(int64_t first, int64_t size, int levels) {
    if (levels == 0)
      return DiagonalizeTridiagonal(t.Part(first, size), vectors.From(first), roundoff);
    const int64_t cut = first + size / 2, end = first + size;
    const double link = t.off_diagonal[cut - 1];
    t.diagonal[cut - 1] -= std::abs(link);
    t.diagonal[cut] -= std::abs(link);
    if (!Solve(first, cut - first, levels - 1) || !Solve(cut, end - cut, levels - 1)) return false;

    double largest = 0;
    for (int64_t i = first; i < end; ++i) {
      const double z =
          (vectors[i][cut - 1] + std::copysign(1.0, link) * vectors[i][cut]) / kRootOfTwo;
      equation.z(i) = z;
      largest = std::max({largest, std::abs(t.diagonal[i]), std::abs(z) * norm});
    }
    equation.Deflate(first, end, -1, 2 * std::abs(link), 8 * roundoff * largest, vectors);
    equation.FindRoots();
    equation.Transform(vectors);
    equation.StoreRoots();
    return true;
  }

  static constexpr double kRootOfTwo = 1.4142135623730951;

  Band t;
  Basis vectors;
  double roundoff, norm;
  SecularEquation equation;
};

// Leaves the eigenvalues on the diagonal, in ascending order. Returns whether it converged.
inline bool DivideTridiagonal(Band t, Basis vectors, double roundoff, Arena arena) {
  if (t.size <= kLargestUndivided) return DiagonalizeTridiagonal(t, vectors, roundoff);
  for (int64_t first = 0, size; first < t.size; first += size) {
    size = SplitAfter(Block(t, 0, t.size - 1), first, roundoff) + 1 - first;
    int levels = 0;
    while (size > kLargestUndivided << levels) ++levels;
    // A part may be far smaller than the whole matrix.
    const Band part = t.Part(first, size);
    const double scale = SafeScale(part.LargestEntry());
    part.Scale(scale);
    TridiagonalDivider divider{t, vectors, roundoff, part.LargestEntry(), {t, false, arena}};
    if (!divider.Solve(first, size, levels)) return false;
    part.Scale(1 / scale);
  }
  SortEigenvalues(t, vectors);
  return true;
}

}  // namespace
}  // namespace rules_jax::native
