// What the factorizations share.
#pragma once

#include <algorithm>
#include <cmath>

#include "cc_consumer/native/kernels/factorizations.h"
#include "cc_consumer/native/kernels/scalars.h"
#include "cc_consumer/native/kernels/summation.h"

// With internal linkage, the compiler specializes these for the strides that each routine uses.
namespace rules_jax::native {
namespace {

template <typename T>
T Conjugate(T value) {
  return value;
}
template <typename T>
std::complex<T> Conjugate(std::complex<T> value) {
  return std::conj(value);
}

// The size by which LAPACK chooses a pivot.
template <typename T>
auto PivotSize(T value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

template <typename T>
struct MatrixView {
  T& operator()(int64_t row, int64_t column) const { return data[row * down + column * across]; }
  MatrixView Transposed() const { return {data, across, down}; }
  MatrixView From(int64_t row, int64_t column) const {
    return {data + row * down + column * across, down, across};
  }
  T* data;
  int64_t down, across;
};

template <typename T>
MatrixView<T> MatrixAt(const void* batch, int64_t index, int64_t rows, int64_t columns) {
  return {static_cast<T*>(const_cast<void*>(batch)) + index * rows * columns, 1, rows};
}

template <typename T>
auto ColumnOf(MatrixView<T> a, int64_t j) {
  return [=](int64_t i) -> T& { return a(i, j); };
}

// Calls `function(zero, index)` for each matrix, `zero` having the element type.
template <typename Function>
void ForEach(Type type, int64_t batch, Function function) {
  WithType(type, [&](auto zero) {
    for (int64_t i = 0; i < batch; ++i) function(zero, i);
  });
}

}  // namespace
}  // namespace rules_jax::native
