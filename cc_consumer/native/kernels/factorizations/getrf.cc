#include "cc_consumer/native/kernels/factorizations/substitution.h"

namespace rules_jax::native {
namespace {

// Each column is brought up to date only when its turn comes.
template <typename T>
int32_t Lu(MatrixView<T> a, int64_t m, int64_t n, int32_t* pivots) {
  int32_t info = 0;
  for (int64_t j = 0; j < n; ++j) {
    SubstituteForward(std::min(j, m), /*unit_diagonal=*/true, ColumnOf(a, j), a);
    if (j >= m) continue;
    SubtractProducts(j, m, j, ColumnOf(a, j), a, [=](int64_t k) { return a(k, j); });
    int64_t pivot = j;
    for (int64_t i = j + 1; i < m; ++i) {
      if (PivotSize(a(i, j)) > PivotSize(a(pivot, j))) pivot = i;
    }
    pivots[j] = pivot + 1;
    if (a(pivot, j) != T()) {
      for (int64_t k = 0; k < n; ++k) std::swap(a(j, k), a(pivot, k));
      for (int64_t i = j + 1; i < m; ++i) a(i, j) /= a(j, j);
    } else if (!info) {
      info = j + 1;
    }
  }
  return info;
}

}  // namespace

void Getrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots,
           int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    info[i] = Lu(MatrixAt<decltype(zero)>(a, i, m, n), m, n, pivots + i * std::min(m, n));
  });
}

}  // namespace rules_jax::native
