// The matmuls of the blocked factorizations.
#pragma once

#include <type_traits>

#include "cc_consumer/native/kernels/factorizations/matrix.h"
#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {
namespace {

template <typename T>
struct Factor {
  Factor(MatrixView<T> matrix, bool conjugate = false) : view(matrix), is_conjugated(conjugate) {}
  Factor Transposed() const { return {view.Transposed(), is_conjugated}; }
  Factor From(int64_t row, int64_t column) const { return {view.From(row, column), is_conjugated}; }
  T operator()(int64_t row, int64_t column) const {
    return is_conjugated ? Conjugate(view(row, column)) : view(row, column);
  }

  MatrixView<T> view;
  bool is_conjugated;
};

template <typename T>
Factor<T> Adjoint(MatrixView<T> a) {
  return {a.Transposed(), true};
}

// Keeps a parameter out of the deduction of T, so that a MatrixView converts.
template <typename T>
using FactorOf = std::common_type_t<Factor<T>>;

// Of [m, k] and [k, n].
struct ProductSizes {
  int64_t m, n, k;
};

template <typename T>
void Product(const Multiplier& by, MatrixView<T> c, FactorOf<T> a, FactorOf<T> b,
             ProductSizes sizes, bool subtract, T* totals) {
  if (!sizes.m || !sizes.n || (subtract && !sizes.k)) return;
  // The microkernels want contiguous rows, and a vector on the left.
  if (sizes.m > 1 && (sizes.n == 1 || c.across != 1)) {
    c = c.Transposed();
    const Factor<T> left = b.Transposed();
    b = a.Transposed(), a = left;
    std::swap(sizes.m, sizes.n);
  }
  const auto strides = [](MatrixView<T> x) { return Strides{0, x.down, x.across}; };
  const MatmulShape shape{1,         sizes.m, sizes.n, sizes.k, strides(a.view), strides(b.view),
                          strides(c)};
  if constexpr (std::is_floating_point_v<T>) {
    constexpr Tiling kTiling{384, 256, false};
    Matmul(by.threads, by.gemm, shape, kTiling, {}, a.view.data, b.view.data, c.data, totals,
           subtract);
  } else {
    ComplexMatmul(by.threads, by.gemm, shape, {a.is_conjugated, b.is_conjugated, subtract},
                  a.view.data, b.view.data, c.data, totals);
  }
}

// c = a b. `totals` is as in Matmul.
template <typename T>
void AssignProduct(const Multiplier& by, MatrixView<T> c, FactorOf<T> a, FactorOf<T> b,
                   ProductSizes sizes, T* totals = nullptr) {
  Product(by, c, a, b, sizes, /*subtract=*/false, totals);
}

// c -= a b.
template <typename T>
void SubtractProduct(const Multiplier& by, MatrixView<T> c, FactorOf<T> a, FactorOf<T> b,
                     ProductSizes sizes) {
  Product<T>(by, c, a, b, sizes, /*subtract=*/true, nullptr);
}

// A complex division takes many times as long as a multiplication, so there is only one.
template <typename T>
void DivideAll(T* values, int64_t count, T divisor) {
  if constexpr (std::is_floating_point_v<T>) {
    for (int64_t i = 0; i < count; ++i) values[i] /= divisor;
  } else {
    const T factor = T(1) / divisor;
    for (int64_t i = 0; i < count; ++i) values[i] = Multiply(values[i], factor);
  }
}

// Where to cut a size in two, so that the first part fills whole vectors.
inline int64_t Half(int64_t size) {
  int64_t unit = 16;
  while (unit >= size) unit /= 2;
  return std::max(unit, size / 2 / unit * unit);
}

}  // namespace
}  // namespace rules_jax::native
