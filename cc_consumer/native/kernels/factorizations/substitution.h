#pragma once

#include "cc_consumer/native/kernels/factorizations/matrix.h"

// With internal linkage, the compiler specializes these for the strides that each routine uses.
namespace rules_jax::native {
namespace {

// Up to this many products are taken from an element one at a time. More are summed first, so that
// the element, which is often the largest, is rounded only once.
constexpr int64_t kFewProducts = 8;

// For each i from `begin` to `end`, takes entry(i, k) * factor(k) from target(i) for each k below
// `count`.
template <typename Target, typename Entry, typename Factor>
[[gnu::noinline]] void SubtractSums(int64_t begin, int64_t end, int64_t count, Target target,
                                    Entry entry, Factor factor) {
  using T = decltype(factor(0));
  constexpr int64_t kRows = 32, kRun = RunLength(1);
  for (int64_t first = begin; first < end; first += kRows) {
    const int64_t rows = std::min(kRows, end - first);
    T totals[kRows] = {};
    for (int64_t run = 0; run < count; run += kRun) {
      T sums[kRows] = {};
      for (int64_t k = run; k < std::min(run + kRun, count); ++k) {
        const T scale = factor(k);
        for (int64_t i = 0; i < rows; ++i) sums[i] += Multiply(entry(first + i, k), scale);
      }
      for (int64_t i = 0; i < rows; ++i) totals[i] += sums[i];
    }
    for (int64_t i = 0; i < rows; ++i) target(first + i) -= totals[i];
  }
}

// The same, for any `count`.
template <typename Target, typename Entry, typename Factor>
inline void SubtractProducts(int64_t begin, int64_t end, int64_t count, Target target, Entry entry,
                             Factor factor) {
  if (count > kFewProducts) return SubtractSums(begin, end, count, target, entry, factor);
  for (int64_t k = 0; k < count; ++k) {
    const auto scale = factor(k);
    for (int64_t i = begin; i < end; ++i) target(i) -= Multiply(entry(i, k), scale);
  }
}

// Overwrites x(0) to x(n - 1) with the solution of a lower triangular system.
template <typename Vector, typename Entry>
inline void SubstituteForward(int64_t n, bool unit_diagonal, Vector x, Entry entry) {
  for (int64_t first = 0; first < n; first += kFewProducts) {
    const int64_t end = std::min(first + kFewProducts, n);
    SubtractProducts(first, end, first, x, entry, [=](int64_t k) { return x(k); });
    for (int64_t j = first; j < end; ++j) {
      if (!unit_diagonal) x(j) /= entry(j, j);
      const auto solved = x(j);
      for (int64_t i = j + 1; i < end; ++i) x(i) -= Multiply(entry(i, j), solved);
    }
  }
}

}  // namespace
}  // namespace rules_jax::native
