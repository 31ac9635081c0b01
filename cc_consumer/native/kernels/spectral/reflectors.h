// Householder reflectors, I - tau v vᴴ. The first element of v is 1, and is not read.
#pragma once

#include "cc_consumer/native/kernels/spectral/working_precision.h"

namespace rules_jax::native {
namespace {

// The part of `a` from that row and column on.
template <typename T>
MatrixView<T> From(MatrixView<T> a, int64_t row, int64_t column) {
  return {&a(row, column), a.down, a.across};
}

// Finds the reflector whose adjoint maps the first column of `x` to (beta, 0, ...), with a real
// beta of the other sign than x(0, 0). Leaves beta and v in that column, and returns tau.
template <typename T>
T MakeReflector(MatrixView<T> x, int64_t length) {
  double largest = std::abs(std::imag(x(0, 0)));
  for (int64_t i = 1; i < length; ++i) largest = std::max(largest, LargestPart(x(i, 0)));
  if (largest == 0) return T();
  const double scale = SafeScale(std::max(largest, LargestPart(x(0, 0))));
  const auto square = [&](int64_t i) { return SquaredMagnitude(x(i, 0) * scale); };
  const T alpha = x(0, 0) * scale;
  const double beta = -std::copysign(std::sqrt(PairwiseSum(0, length, square)), std::real(alpha));
  const T inverse = Conjugate(alpha - beta) / SquaredMagnitude(alpha - beta);
  for (int64_t i = 1; i < length; ++i) x(i, 0) = Multiply(x(i, 0) * scale, inverse);
  x(0, 0) = beta / scale;
  return (beta - alpha) / beta;
}

// Multiplies the first column of `x` by the reflector in the first column of `v`.
template <typename T>
void ApplyReflector(MatrixView<T> v, T tau, int64_t length, MatrixView<T> x) {
  if (tau == T()) return;
  const auto term = [&](int64_t i) { return Multiply(Conjugate(v(i, 0)), x(i, 0)); };
  const T along = Multiply(x(0, 0) + PairwiseSum(1, length, term), tau);
  x(0, 0) -= along;
  for (int64_t i = 1; i < length; ++i) x(i, 0) -= Multiply(v(i, 0), along);
}

// Zeroes the first column of `a` below its first row, and returns the reflector's tau.
template <typename T>
T EliminateColumn(MatrixView<T> a, int64_t rows, int64_t columns) {
  const T tau = MakeReflector(a, rows);
  for (int64_t j = 1; j < columns; ++j) ApplyReflector(a, Conjugate(tau), rows, From(a, 0, j));
  return tau;
}

// A unitary matrix as a product of reflectors. Reflector j starts in row j + offset of column j.
template <typename T>
struct Reflectors {
  void ApplyTo(MatrixView<T> column) const {
    for (int64_t j = count; j--;) {
      const int64_t row = j + offset;
      ApplyReflector(From(vectors, row, j), tau[j], rows - row, From(column, row, 0));
    }
  }

  MatrixView<T> vectors{};
  T* tau = nullptr;
  int64_t rows = 0, count = 0, offset = 0;
};

}  // namespace
}  // namespace rules_jax::native
