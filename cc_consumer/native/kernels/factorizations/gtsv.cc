#include "cc_consumer/native/kernels/factorizations/matrix.h"

namespace rules_jax::native {
namespace {

// With partial pivoting. `lower[i]` is below `diagonal[i]`, and becomes the second upper diagonal.
template <typename T>
int32_t SolveTridiagonal(T* lower, T* diagonal, T* upper, MatrixView<T> b, int64_t n,
                         int64_t columns) {
  for (int64_t i = 0; i + 1 < n; ++i) {
    T second = T();
    if (PivotSize(diagonal[i]) < PivotSize(lower[i])) {
      std::swap(diagonal[i], lower[i]);
      std::swap(upper[i], diagonal[i + 1]);
      if (i + 2 < n) std::swap(second, upper[i + 1]);
      for (int64_t j = 0; j < columns; ++j) std::swap(b(i, j), b(i + 1, j));
    }
    if (diagonal[i] == T()) return i + 1;
    const T factor = lower[i] / diagonal[i];
    diagonal[i + 1] -= factor * upper[i];
    if (i + 2 < n) upper[i + 1] -= factor * second;
    for (int64_t j = 0; j < columns; ++j) b(i + 1, j) -= factor * b(i, j);
    lower[i] = second;
  }
  if (n && diagonal[n - 1] == T()) return n;
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = n; i--;) {
      if (i + 1 < n) b(i, j) -= upper[i] * b(i + 1, j);
      if (i + 2 < n) b(i, j) -= lower[i] * b(i + 2, j);
      b(i, j) /= diagonal[i];
    }
  }
  return 0;
}

}  // namespace

void Gtsv(Type type, int64_t batch, int64_t n, int64_t columns, void* lower, void* diagonal,
          void* upper, void* b, int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    // JAX pads the lower diagonal at its start.
    info[i] =
        SolveTridiagonal(static_cast<T*>(lower) + i * n + 1, static_cast<T*>(diagonal) + i * n,
                         static_cast<T*>(upper) + i * n, MatrixAt<T>(b, i, n, columns), n, columns);
  });
}

}  // namespace rules_jax::native
