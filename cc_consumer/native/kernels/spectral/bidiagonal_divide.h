// Gu and Eisenstat's divide and conquer on an upper bidiagonal matrix, cut where LAPACK's bdsdc
// cuts it.
#pragma once

#include "cc_consumer/native/kernels/spectral/bidiagonal_qr.h"
#include "cc_consumer/native/kernels/spectral/secular_equation.h"

namespace rules_jax::native {
namespace {

struct BidiagonalDivider {
  // Diagonalizes `size` rows from `first` on, by halving them `levels` times. A wide part has one
  // more column, which ends as its null vector.
  bool Solve(int64_t first, int64_t size, bool is_wide, int levels) {
    if (levels == 0) return SolveWhole(b.Part(first, size), is_wide, vectors.From(first));
    const int64_t cut = first + size / 2, end = first + size;
    if (!Solve(first, cut - first, true, levels - 1)) return false;
    if (!Solve(cut + 1, end - cut - 1, is_wide, levels - 1)) return false;

    // z is the row between the halves.
    const double alpha = b.diagonal[cut], beta = b.off_diagonal[cut];
    for (int64_t i = first; i < end + is_wide; ++i) {
      equation.z(i) = alpha * vectors.right[i][cut] + beta * vectors.right[i][cut + 1];
    }
    double largest = std::abs(beta);
    for (int64_t i = first; i < end; ++i) largest = std::max(largest, std::abs(b.diagonal[i]));
    const double tolerance = 8 * roundoff * largest;
    if (const double length = is_wide ? Hypot(equation.z(cut), equation.z(end)) : 0;
        length > tolerance) {
      vectors.right.Rotate(cut, end, {equation.z(cut) / length, equation.z(end) / length});
      equation.z(cut) = length;
    }
    equation.Deflate(first, end, cut, 1, tolerance, vectors);
    equation.AddZeroPole(cut, tolerance);
    equation.FindRoots();
    equation.Transform(vectors.left, true);
    equation.Transform(vectors.right);
    equation.StoreRoots();
    return true;
  }

  bool SolveWhole(Band part, bool is_wide, SingularVectors sides) const {
    if (is_wide) {
      // Rotations from the right empty the last column, and leave a lower bidiagonal matrix.
      const int64_t last = part.size - 1;
      RotateToUpper(part, sides.right);
      double& corner = part.diagonal[last];
      sides.right.Rotate(last, last + 1, Givens(corner, part.off_diagonal[last], corner));
      RotateToUpper(part, sides.left);
    }
    return DiagonalizeBidiagonal(part, sides, roundoff);
  }

  Band b;
  SingularVectors vectors;
  double roundoff;
  SecularEquation equation;
};

// Leaves the singular values on the diagonal, in descending order. Returns whether it converged.
inline bool DivideBidiagonal(Band b, SingularVectors vectors, double roundoff, Arena arena) {
  // Given one value, LAPACK negates the left vector and not the right one.
  if (b.size == 1) return DiagonalizeBidiagonal(b, vectors.Transposed(), roundoff);
  if (b.size <= kLargestUndivided) return DiagonalizeBidiagonal(b, vectors, roundoff);
  const double negligible = roundoff * b.LargestEntry();
  BidiagonalDivider divider{b, vectors, roundoff, {b, true, arena}};
  for (int64_t first = 0, end = 1; first < b.size; first = end++) {
    while (end < b.size && std::abs(b.off_diagonal[end - 1]) > negligible) ++end;
    int levels = 0;
    while ((end - first) >> levels > kLargestUndivided) ++levels;
    if (!divider.Solve(first, end - first, false, levels)) return false;
  }
  SortSingularValues(b, vectors);
  return true;
}

}  // namespace
}  // namespace rules_jax::native
