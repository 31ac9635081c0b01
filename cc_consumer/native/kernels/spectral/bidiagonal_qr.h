// Demmel and Kahan's QR iteration on a bidiagonal matrix. Shifts, directions and tests for
// convergence are those of LAPACK's bdsqr, because they decide the signs of the vectors.
#pragma once

#include "cc_consumer/native/kernels/spectral/rotations.h"

namespace rules_jax::native {
namespace {

struct SingularVectors {
  SingularVectors Transposed() const { return {right, left}; }
  SingularVectors From(int64_t column) const { return {left.From(column), right.From(column)}; }

  void Rotate(int64_t first, int64_t second, Rotation rotation) const {
    left.Rotate(first, second, rotation);
    right.Rotate(first, second, rotation);
  }

  Basis left, right;
};

// Turns a lower bidiagonal matrix into an upper one.
inline void RotateToUpper(Band b, Basis left) {
  for (int64_t i = 0; i + 1 < b.size; ++i) {
    const Rotation rotation = Givens(b.diagonal[i], b.off_diagonal[i], b.diagonal[i]);
    b.off_diagonal[i] = 0;
    rotation.Apply(b.off_diagonal[i], b.diagonal[i + 1]);
    left.Rotate(i, i + 1, rotation);
  }
}

// Of the matrix with the rows (f, g) and (0, h), where g is not 0.
inline double SmallerSingularValue(double f, double g, double h) {
  f = std::abs(f), h = std::abs(h);
  return std::max(f, h) / ((Hypot(f + h, g) + Hypot(f - h, g)) / 2) * std::min(f, h);
}

// Diagonalizes rows i and i + 1. The entry of the larger magnitude comes first.
inline void DiagonalizePair(Band b, int64_t i, SingularVectors vectors, double roundoff) {
  double f = b.diagonal[i], h = b.diagonal[i + 1];
  const double g = b.off_diagonal[i];
  const bool is_mirrored = std::abs(h) > std::abs(f);
  if (is_mirrored) std::swap(f, h);

  double larger = g;
  Rotation left, right;
  if (std::abs(f) < roundoff * std::abs(g) || f == 0) {
    left = {1, h / g}, right = {f / g, 1};
  } else {
    // The tangent is (σ² - f²) / (f g), in a form that subtracts nothing.
    const double sum = std::abs(f) + std::abs(h), difference = std::abs(f) - std::abs(h);
    const double outer = Hypot(sum, g), inner = Hypot(difference, g);
    const double excess = g / (outer + sum) + g / (inner + difference);
    right = Givens(2 * f, excess * ((outer + inner) / 2 + std::abs(f)), larger);
    left = Givens(f * right.c + g * right.s, h * right.s, larger);
  }
  b.diagonal[i] = larger;
  b.diagonal[i + 1] = f / larger * h;
  b.off_diagonal[i] = 0;
  vectors.left.Rotate(i, i + 1, is_mirrored ? Rotation{right.s, right.c} : left);
  vectors.right.Rotate(i, i + 1, is_mirrored ? Rotation{left.s, left.c} : right);
}

// A step that subtracts nothing, and so keeps tiny singular values accurate.
inline void ZeroShiftStep(Block b, SingularVectors vectors) {
  Rotation left, right;
  for (int64_t i = 0; i < b.last; ++i) {
    double length;
    right = Givens(b.d(i) * right.c, b.e(i), length);
    if (i > 0) b.e(i - 1) = left.s * length;
    left = Givens(left.c * length, b.d(i + 1) * right.s, b.d(i));
    vectors.right.Rotate(b.Row(i), b.Row(i + 1), right);
    vectors.left.Rotate(b.Row(i), b.Row(i + 1), left);
  }
  const double corner = b.d(b.last) * right.c;
  b.d(b.last) = corner * left.c;
  b.e(b.last - 1) = corner * left.s;
}

// Chases a bulge from the block's first row to its last.
inline void ShiftedStep(Block b, double shift, SingularVectors vectors) {
  double start = (std::abs(b.d(0)) - shift) * (std::copysign(1.0, b.d(0)) + shift / b.d(0));
  double bulge = b.e(0);
  for (int64_t i = 0; i < b.last; ++i) {
    double& above = i > 0 ? b.e(i - 1) : start;
    const Rotation right = Givens(above, bulge, above);
    right.Apply(b.d(i), b.e(i));
    right.Apply(bulge = 0, b.d(i + 1));
    const Rotation left = Givens(b.d(i), bulge, b.d(i));
    left.Apply(b.e(i), b.d(i + 1));
    if (i + 1 < b.last) left.Apply(bulge = 0, b.e(i + 1));
    vectors.right.Rotate(b.Row(i), b.Row(i + 1), right);
    vectors.left.Rotate(b.Row(i), b.Row(i + 1), left);
  }
}

// An estimate of the smallest singular value, and the first entry off the diagonal that is small
// enough to drop without changing any singular value by more than `tolerance` of itself.
struct Conditioning {
  Conditioning(Block b, double tolerance) : smallest(std::abs(b.d(0))) {
    double bound = smallest;
    for (int64_t i = 0; i < b.last && bound > 0; ++i) {
      if (!negligible && std::abs(b.e(i)) <= tolerance * bound) negligible = &b.e(i);
      bound = std::abs(b.d(i + 1)) * (bound / (bound + std::abs(b.e(i))));
      smallest = std::min(smallest, bound);
    }
    if (b.last > 0 && std::abs(b.e(b.last - 1)) <= tolerance * std::abs(b.d(b.last))) {
      negligible = &b.e(b.last - 1);
    }
  }

  double smallest;
  double* negligible = nullptr;
};

// It is 0 where a shift would cost the small singular values their accuracy, or do nothing.
inline double ChooseShift(Block b, double smallest, double tolerance, double roundoff) {
  double largest = std::abs(b.d(b.last));
  for (int64_t i = 0; i < b.last; ++i) {
    largest = std::max({largest, std::abs(b.d(i)), std::abs(b.e(i))});
  }
  if (b.band.size * tolerance * (smallest / largest) <= roundoff) return 0;
  const double shift = SmallerSingularValue(b.d(b.last - 1), b.e(b.last - 1), b.d(b.last));
  return (shift / b.d(0)) * (shift / b.d(0)) < roundoff ? 0 : shift;
}

// Makes the diagonal's entries positive, and sorts them in descending order.
inline void SortSingularValues(Band b, SingularVectors vectors) {
  double* const values = b.diagonal;
  for (int64_t i = 0; i < b.size; ++i) {
    if (values[i] < 0) vectors.right.Negate(i);
    values[i] = std::abs(values[i]);
  }
  for (int64_t last = b.size; last--;) {
    int64_t least = 0;
    for (int64_t i = 1; i <= last; ++i) least = values[i] <= values[least] ? i : least;
    std::swap(values[least], values[last]);
    vectors.left.Swap(least, last);
    vectors.right.Swap(least, last);
  }
}

// Leaves the singular values of an upper bidiagonal matrix on its diagonal. Returns whether it
// converged.
inline bool DiagonalizeBidiagonal(Band b, SingularVectors vectors, double roundoff) {
  // LAPACK's factor is the eighth root of 1 / roundoff, and at least 10.
  const double tolerance = roundoff * std::max(10.0, std::sqrt(std::sqrt(std::sqrt(1 / roundoff))));
  const double size = b.size, smallest = Conditioning(Block(b, 0, b.size - 1), 0).smallest;
  const double negligible =
      std::max(tolerance * smallest / std::sqrt(size), 6 * size * size * kSmallestNormal);

  int64_t rotations_left = 6 * b.size * b.size, previous_top = -1, previous_bottom = -1;
  bool upward = false;
  for (int64_t bottom = b.size - 1; bottom > 0;) {
    int64_t top = bottom;
    while (top > 0 && std::abs(b.off_diagonal[top - 1]) > negligible) --top;
    if (top > 0) b.off_diagonal[top - 1] = 0;
    if (bottom - top < 2) {
      if (top < bottom) DiagonalizePair(b, top, vectors, roundoff);
      bottom = top - 1;
      continue;
    }
    // A new block is chased from its larger end. Upward, that is a chase down its transpose.
    if (top > previous_bottom || bottom < previous_top) {
      upward = std::abs(b.diagonal[top]) < std::abs(b.diagonal[bottom]);
    }
    const Block block = upward ? Block(b, bottom, top) : Block(b, top, bottom);
    const Conditioning conditioning(block, tolerance);
    if (conditioning.negligible) {
      *conditioning.negligible = 0;
      continue;
    }
    previous_top = top, previous_bottom = bottom;
    if ((rotations_left -= block.last) < 0) return false;
    const SingularVectors sides = upward ? vectors.Transposed() : vectors;
    const double shift = ChooseShift(block, conditioning.smallest, tolerance, roundoff);
    shift == 0 ? ZeroShiftStep(block, sides) : ShiftedStep(block, shift, sides);
  }
  SortSingularValues(b, vectors);
  return true;
}

}  // namespace
}  // namespace rules_jax::native
