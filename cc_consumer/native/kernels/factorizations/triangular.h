// Solves triangular systems by halving them, which leaves a matmul between two smaller systems.
#pragma once

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/factorizations/products.h"
#include "cc_consumer/native/shared/constants.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

// Complex numbers have no microkernel for it, and so leave more to matmuls.
template <typename T>
constexpr int64_t kMaxSubstitutedRows = std::is_floating_point_v<T> ? 16 : 8;

// By 4 by 4 blocks where one side's rows are the other's columns.
template <typename T>
void CopyBlock(MatrixView<T> from, MatrixView<T> to, int64_t m, int64_t n) {
  if (to.across != 1) from = from.Transposed(), to = to.Transposed(), std::swap(m, n);
  if (sizeof(T) == 4 && from.down == 1 && to.across == 1 && m % 4 == 0 && n % 4 == 0) {
    for (int64_t i = 0; i < m; i += 4) {
      for (int64_t j = 0; j < n; j += 4) {
        Transpose4x4(reinterpret_cast<const char*>(&from(i, j)), 4 * from.across,
                     reinterpret_cast<char*>(&to(i, j)), 4 * to.down);
      }
    }
    return;
  }
  for (int64_t i = 0; i < m; ++i) {
    if (from.across == 1 && to.across == 1) {
      for (int64_t j = 0; j < n; ++j) (&to(i, 0))[j] = (&from(i, 0))[j];
    } else {
      for (int64_t j = 0; j < n; ++j) to(i, j) = from(i, j);
    }
  }
}

template <typename T>
struct Triangle {
  Triangle From(int64_t index) const { return {entries.From(index, index), lower, unit_diagonal}; }
  Factor<T> entries;
  bool lower, unit_diagonal;
};

// For up to `kColumns` right sides, which the compiler puts in the lanes of vectors.
template <int64_t kColumns, typename T>
void Substitute(const Triangle<T>& a, MatrixView<T> b, int64_t m, int64_t n) {
  T x[kMaxSubstitutedRows<T>][kColumns];
  if (n < kColumns) std::fill_n(x[0], kColumns * kMaxSubstitutedRows<T>, T());
  CopyBlock<T>(b, {x[0], kColumns, 1}, m, n);
  for (int64_t step = 0; step < m; ++step) {
    const int64_t i = a.lower ? step : m - 1 - step;
    T sums[kColumns] = {};
    for (int64_t k = a.lower ? 0 : i + 1; k < (a.lower ? i : m); ++k) {
      const T entry = a.entries(i, k);
#pragma GCC unroll 16
      for (int64_t j = 0; j < kColumns; ++j) sums[j] += Multiply(entry, x[k][j]);
    }
    for (int64_t j = 0; j < kColumns; ++j) x[i][j] -= sums[j];
    if (!a.unit_diagonal) DivideAll(x[i], kColumns, a.entries(i, i));
  }
  CopyBlock<T>({x[0], kColumns, 1}, b, m, n);
}

template <typename T>
void SubstituteInPanels(const GemmMicrokernel& gemm, const Triangle<T>& a, MatrixView<T> b,
                        int64_t m, int64_t n) {
  constexpr int64_t kWidth = sizeof(T), kMostLanes = kAlignment / kWidth;
  if constexpr (std::is_floating_point_v<T>) {
    const int64_t lanes = gemm.panel_bytes / kWidth;
    const MatrixView<T> entries = a.entries.view;
    alignas(kAlignment) T x[kMaxSubstitutedRows<T> * kMostLanes];
    char* panel = reinterpret_cast<char*>(x);
    for (int64_t j = 0; j < n; j += lanes) {
      const int64_t columns = std::min(lanes, n - j);
      gemm.pack(reinterpret_cast<const char*>(&b(0, j)), kWidth * b.down, kWidth * b.across, m,
                columns, panel);
      gemm.substitute(
          {entries.data, m, entries.down, entries.across, a.lower, a.unit_diagonal, panel});
      CopyBlock<T>({x, lanes, 1}, b.From(0, j), m, columns);
    }
  } else {
    for (int64_t j = 0; j < n; j += kMostLanes)
      Substitute<kMostLanes>(a, b.From(0, j), m, std::min(kMostLanes, n - j));
  }
}

// Overwrites `b`, which is m by n, with the solution of a x = b.
template <typename T>
void SolveByHalves(const Multiplier& by, const Triangle<T>& a, MatrixView<T> b, int64_t m,
                   int64_t n) {
  if (m <= kMaxSubstitutedRows<T>) {
    return n == 1 ? Substitute<1>(a, b, m, 1) : SubstituteInPanels(by.gemm, a, b, m, n);
  }
  const int64_t half = Half(m), rest = m - half;
  const MatrixView<T> bottom = b.From(half, 0);
  if (a.lower) {
    SolveByHalves(by, a, b, half, n);
    SubtractProduct(by, bottom, a.entries.From(half, 0), b, {rest, n, half});
    SolveByHalves(by, a.From(half), bottom, rest, n);
  } else {
    SolveByHalves(by, a.From(half), bottom, rest, n);
    SubtractProduct(by, b, a.entries.From(0, half), bottom, {half, n, rest});
    SolveByHalves(by, a, b, half, n);
  }
}

}  // namespace
}  // namespace rules_jax::native
