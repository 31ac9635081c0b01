#include "cc_consumer/native/kernels/factorizations/triangular.h"

namespace rules_jax::native {
namespace {

// Of `columns` columns, exchanges each row from `begin` to `end` with its pivot, counted from 1.
template <typename T>
void ExchangeRows(MatrixView<T> a, int64_t columns, const int32_t* pivots, int64_t begin,
                  int64_t end) {
  for (int64_t j = 0; j < columns; ++j) {
    T* column = &a(0, j);
    for (int64_t i = begin; i < end; ++i) std::swap(column[i], column[pivots[i] - 1]);
  }
}

// The first of the largest. A NaN wins only if it comes first.
template <typename T>
int64_t PivotOf(const T* values, int64_t count) {
  constexpr int64_t kChunk = 16;
  int64_t pivot = 0;
  auto largest = PivotSize(values[0]);
  for (int64_t first = 0; first < count; first += kChunk) {
    // The compiler vectorizes this test, which most chunks fail.
    int has_larger = first + kChunk > count;
    for (int64_t i = 0; first + kChunk <= count && i < kChunk; ++i)
      has_larger |= PivotSize(values[first + i]) > largest;
    for (int64_t i = first; has_larger && i < std::min(first + kChunk, count); ++i) {
      if (PivotSize(values[i]) > largest) largest = PivotSize(values[pivot = i]);
    }
  }
  return pivot;
}

// For n <= m. Each column is brought up to date only when its turn comes.
template <typename T>
int32_t LuOfPanel(const Multiplier& by, MatrixView<T> a, int64_t m, int64_t n, int32_t* pivots) {
  int32_t info = 0;
  for (int64_t j = 0; j < n; ++j) {
    Substitute<1, T>({a, /*lower=*/true, /*unit_diagonal=*/true}, a.From(0, j), j, 1);
    SubtractProduct(by, a.From(j, j), a.From(j, 0), a.From(0, j), {m - j, 1, j});
    pivots[j] = j + PivotOf(&a(j, j), m - j) + 1;
    ExchangeRows(a, n, pivots, j, j + 1);
    if (a(j, j) != T()) {
      DivideAll(&a(j, j) + 1, m - j - 1, a(j, j));
    } else if (!info) {
      info = j + 1;
    }
  }
  return info;
}

template <typename T>
int32_t LuByHalves(const Multiplier& by, MatrixView<T> a, int64_t m, int64_t n, int32_t* pivots) {
  if (n <= std::min(m, kMaxSubstitutedRows<T>)) return LuOfPanel(by, a, m, n, pivots);
  const int64_t half = n > m ? m : Half(n), rest = n - half;
  const int32_t info = LuByHalves(by, a, m, half, pivots);
  const MatrixView<T> right = a.From(0, half);
  ExchangeRows(right, rest, pivots, 0, half);
  SolveByHalves<T>(by, {a, /*lower=*/true, /*unit_diagonal=*/true}, right, half, rest);
  if (half == m) return info;
  SubtractProduct(by, a.From(half, half), a.From(half, 0), right, {m - half, rest, half});
  const int32_t later = LuByHalves(by, a.From(half, half), m - half, rest, pivots + half);
  for (int64_t i = half; i < n; ++i) pivots[i] += half;
  ExchangeRows(a, half, pivots, half, n);
  return info || !later ? info : later + half;
}

}  // namespace

void BlockedGetrf(const Multiplier& by, Type type, int64_t batch, int64_t m, int64_t n, void* a,
                  int32_t* pivots, int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    info[i] =
        LuByHalves(by, MatrixAt<decltype(zero)>(a, i, m, n), m, n, pivots + i * std::min(m, n));
  });
}

}  // namespace rules_jax::native
