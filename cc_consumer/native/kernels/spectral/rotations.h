// Plane rotations, and what the QR iterations apply them to.
#pragma once

#include "cc_consumer/native/kernels/spectral/working_precision.h"

namespace rules_jax::native {
namespace {

// Maps (x, y) to (c x + s y, c y - s x).
struct Rotation {
  void Apply(double& x, double& y) const {
    const double rotated = c * x + s * y;
    y = c * y - s * x;
    x = rotated;
  }

  double c = 1, s = 0;
};

// The rotation that maps (x, y) to (r, 0). As in LAPACK since 3.10, its cosine is not negative.
inline Rotation Givens(double x, double y, double& r) {
  if (y == 0) return r = x, Rotation{};
  if (x == 0) return r = std::abs(y), Rotation{0, std::copysign(1.0, y)};
  const double scale = SafeScale(std::max(std::abs(x), std::abs(y)));
  x *= scale, y *= scale;
  const double length = std::copysign(std::sqrt(x * x + y * y), x);
  r = length / scale;
  return {x / length, y / length};
}

// Columns of `size` numbers, which gather the rotations. With a size of 0, nothing does.
struct Basis {
  static Basis Identity(Arena& arena, int64_t size) {
    const Basis basis{arena.Take<double>(size * size), size};
    for (int64_t i = 0; i < size * size; ++i) basis.data[i] = 0;
    for (int64_t i = 0; i < size; ++i) basis[i][i] = 1;
    return basis;
  }

  double* operator[](int64_t column) const { return data + column * size; }

  Basis From(int64_t column) const { return {(*this)[column], size}; }

  void Rotate(int64_t first, int64_t second, Rotation rotation) const {
    double *x = (*this)[first], *y = (*this)[second];
    for (int64_t i = 0; i < size; ++i) rotation.Apply(x[i], y[i]);
  }

  void Swap(int64_t first, int64_t second) const {
    for (int64_t i = 0; i < size; ++i) std::swap((*this)[first][i], (*this)[second][i]);
  }

  void Negate(int64_t column) const {
    for (int64_t i = 0; i < size; ++i) (*this)[column][i] = -(*this)[column][i];
  }

  double* data;
  int64_t size;
};

// A bidiagonal or a symmetric tridiagonal matrix. `off_diagonal[i]` joins i and i + 1.
struct Band {
  Band Part(int64_t first, int64_t count) const {
    return {diagonal + first, off_diagonal + first, count};
  }

  double LargestEntry() const {
    double largest = 0;
    for (int64_t i = 0; i < size; ++i) largest = std::max(largest, std::abs(diagonal[i]));
    for (int64_t i = 0; i + 1 < size; ++i) largest = std::max(largest, std::abs(off_diagonal[i]));
    return largest;
  }

  void Scale(double factor) const {
    for (int64_t i = 0; i < size; ++i) diagonal[i] *= factor;
    for (int64_t i = 0; i + 1 < size; ++i) off_diagonal[i] *= factor;
  }

  double *diagonal, *off_diagonal;
  int64_t size;
};

// The rows of a band from `start` to `end`, numbered from 0 in that direction, up or down.
struct Block {
  Block(Band band, int64_t start, int64_t end)
      : band(band), start(start), step(end < start ? -1 : 1), last((end - start) * step) {}

  int64_t Row(int64_t i) const { return start + i * step; }
  double& d(int64_t i) const { return band.diagonal[Row(i)]; }
  double& e(int64_t i) const { return band.off_diagonal[std::min(Row(i), Row(i + 1))]; }

  Band band;
  int64_t start, step, last;
};

}  // namespace
}  // namespace rules_jax::native
