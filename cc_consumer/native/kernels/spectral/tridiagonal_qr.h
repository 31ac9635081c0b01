// The implicit QL and QR iterations on a symmetric tridiagonal matrix. Shifts, directions and tests
// for convergence are those of LAPACK's steqr, because they decide the signs of the vectors.
#pragma once

#include "cc_consumer/native/kernels/spectral/rotations.h"

namespace rules_jax::native {
namespace {

// Diagonalizes rows i and i + 1. The eigenvalue of the larger magnitude comes first.
inline void DiagonalizePair(Band t, int64_t i, Basis vectors) {
  const double a = t.diagonal[i], b = t.off_diagonal[i], c = t.diagonal[i + 1];
  const double gap = Hypot(a - c, 2 * b), larger = (a + c + (a + c < 0 ? -gap : gap)) / 2;
  t.diagonal[i] = larger;
  t.diagonal[i + 1] = a / larger * c - b / larger * b;
  t.off_diagonal[i] = 0;

  // The smaller of the two rotations that do it, which leaves each eigenvalue by its nearest entry.
  double unused;
  Rotation rotation = Givens(a - c + (a < c ? -gap : gap), 2 * b, unused);
  if (a == c && b > 0) rotation = {-rotation.c, -rotation.s};
  const bool is_in_order = (a < c) == (larger < 0);
  vectors.Rotate(
      i, i + 1,
      is_in_order ? Rotation{-rotation.c, -rotation.s} : Rotation{-rotation.s, rotation.c});
}

// One step with Wilkinson's shift, which chases a bulge from the block's last row to its first.
inline void TridiagonalStep(Block t, Basis vectors) {
  const double ratio = (t.d(1) - t.d(0)) / (2 * t.e(0));
  double pivot = t.d(t.last) - t.d(0) + t.e(0) / (ratio + std::copysign(Hypot(ratio, 1), ratio));
  double moved = 0;  // What the last rotation took from the next entry of the diagonal.
  Rotation rotation{1, 1};
  for (int64_t i = t.last; i--;) {
    const double kept = rotation.c * t.e(i), below = t.d(i + 1) - moved;
    double length;
    rotation = Givens(pivot, rotation.s * t.e(i), length);
    if (i + 1 < t.last) t.e(i + 1) = length;
    const double mixed = (t.d(i) - below) * rotation.s + 2 * rotation.c * kept;
    moved = rotation.s * mixed;
    t.d(i + 1) = below + moved;
    pivot = rotation.c * mixed - kept;
    vectors.Rotate(t.Row(i + 1), t.Row(i), rotation);
  }
  t.d(0) -= moved;
  t.e(0) = pivot;
}

// The row of `t` at which the part that starts in row `first` splits off.
inline int64_t SplitAfter(Block t, int64_t first, double roundoff) {
  for (int64_t i = first; i < t.last; ++i) {
    const double negligible = roundoff * roundoff * std::abs(t.d(i) * t.d(i + 1));
    if (t.e(i) * t.e(i) > negligible + kSmallestNormal) continue;
    t.e(i) = 0;
    return i;
  }
  return t.last;
}

inline void SortEigenvalues(Band t, Basis vectors) {
  for (int64_t i = 0; i < t.size; ++i) {
    const int64_t least = std::min_element(t.diagonal + i, t.diagonal + t.size) - t.diagonal;
    std::swap(t.diagonal[i], t.diagonal[least]);
    vectors.Swap(i, least);
  }
}

// Leaves the eigenvalues on the diagonal, in ascending order. Returns whether it converged.
inline bool DiagonalizeTridiagonal(Band t, Basis vectors, double roundoff) {
  int64_t steps_left = 30 * t.size;
  for (int64_t top = 0, bottom = 0; top < t.size; top = bottom + 1) {
    bottom = SplitAfter(Block(t, 0, t.size - 1), top, roundoff);
    // Eigenvalues appear at the end with the smaller entry.
    const bool upward = std::abs(t.diagonal[bottom]) < std::abs(t.diagonal[top]);
    const Block block = upward ? Block(t, bottom, top) : Block(t, top, bottom);
    for (int64_t first = 0; first < block.last;) {
      const int64_t last = SplitAfter(block, first, roundoff);
      if (last > first + 1) {
        if (steps_left-- == 0) return false;
        TridiagonalStep(Block(t, block.Row(first), block.Row(last)), vectors);
        continue;
      }
      if (last > first) DiagonalizePair(t, std::min(block.Row(first), block.Row(last)), vectors);
      first = last + 1;
    }
  }
  SortEigenvalues(t, vectors);
  return true;
}

}  // namespace
}  // namespace rules_jax::native
