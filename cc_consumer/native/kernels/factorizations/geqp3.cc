#include "cc_consumer/native/kernels/factorizations/householder.h"

namespace rules_jax::native {
namespace {

// Of the columns from j on, the first whose rows from j down have the largest norm. LAPACK updates
// its norms from step to step. Computing them again needs no workspace.
template <typename T>
int64_t LongestColumn(MatrixView<T> a, int64_t m, int64_t n, int64_t j) {
  int64_t longest = j;
  long double largest = 0;
  for (int64_t k = j; k < n; ++k) {
    const long double scale = ScaleOfColumn(a, j, m, k);
    const auto square = [&](int64_t i) { return ScaledSquare(a(i, k), scale); };
    const long double norm = std::sqrt(PairwiseSum(j, m, square)) / scale;
    if (norm > largest) longest = k, largest = norm;
  }
  return longest;
}

template <typename T>
void PivotedQr(MatrixView<T> a, int64_t m, int64_t n, int32_t* pivots, T* tau) {
  const auto exchange = [&](int64_t j, int64_t k) {
    for (int64_t i = 0; i < m; ++i) std::swap(a(i, j), a(i, k));
    std::swap(pivots[j], pivots[k]);
  };
  int64_t fixed = 0;
  for (int64_t j = 0; j < n; ++j) {
    const bool is_fixed = pivots[j];
    pivots[j] = static_cast<int32_t>(j + 1);
    if (is_fixed) exchange(j, fixed++);
  }
  for (int64_t j = 0; j < std::min(m, n); ++j) {
    if (j >= fixed) exchange(j, LongestColumn(a, m, n, j));
    tau[j] = Eliminate(a, m, n, j);
  }
}

}  // namespace

void Geqp3(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots, void* tau) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    PivotedQr(MatrixAt<T>(a, i, m, n), m, n, pivots + i * n,
              static_cast<T*>(tau) + i * std::min(m, n));
  });
}

}  // namespace rules_jax::native
