// Unblocked forms of LAPACK's direct routines, which need no workspace and no library.
#include <algorithm>
#include <cmath>

#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/native/kernels/scalars.h"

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
struct Matrix {
  T& operator()(int64_t row, int64_t column) const { return data[row * down + column * across]; }
  Matrix Transposed() const { return {data, across, down}; }
  T* data;
  int64_t down, across;
};

template <typename T>
Matrix<T> MatrixAt(const void* batch, int64_t index, int64_t rows, int64_t columns) {
  return {static_cast<T*>(const_cast<void*>(batch)) + index * rows * columns, 1, rows};
}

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

template <typename T>
auto ColumnOf(Matrix<T> a, int64_t j) {
  return [=](int64_t i) -> T& { return a(i, j); };
}

template <typename T>
int32_t Cholesky(Matrix<T> a, int64_t n) {
  for (int64_t j = 0; j < n; ++j) {
    SubtractProducts(j, n, j, ColumnOf(a, j), a, [=](int64_t k) { return Conjugate(a(j, k)); });
    if (std::real(a(j, j)) <= 0) return j + 1;  // As in OpenBLAS, a NaN is no failure.
    const auto root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (int64_t i = j + 1; i < n; ++i) a(i, j) /= root;
  }
  return 0;
}

// Each column is brought up to date only when its turn comes.
template <typename T>
int32_t Lu(Matrix<T> a, int64_t m, int64_t n, int32_t* pivots) {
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

template <typename T>
void SolveTriangular(Matrix<T> a, Matrix<T> b, int64_t m, int64_t n, TrsmOptions options) {
  if (!m || !n) return;
  // X A = B is Aᵀ Xᵀ = Bᵀ.
  if (!options.left) b = b.Transposed(), std::swap(m, n);
  if (options.transpose == options.left) a = a.Transposed(), options.lower = !options.lower;
  // An upper triangular system is a lower one, read from its end.
  if (!options.lower) {
    a = {&a(m - 1, m - 1), -a.down, -a.across};
    b = {&b(m - 1, 0), -b.down, b.across};
  }
  const auto entry = [=](int64_t i, int64_t j) {
    return options.conjugate ? Conjugate(a(i, j)) : a(i, j);
  };
  for (int64_t column = 0; column < n; ++column)
    SubstituteForward(m, options.unit_diagonal, ColumnOf(b, column), entry);
}

// With partial pivoting. `lower[i]` is below `diagonal[i]`, and becomes the second upper diagonal.
template <typename T>
int32_t SolveTridiagonal(T* lower, T* diagonal, T* upper, Matrix<T> b, int64_t n, int64_t columns) {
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

// Applies I - tau v vᴴ to the columns after j, where v is 1 and then column j below the diagonal.
template <typename T>
void Reflect(Matrix<T> a, int64_t m, int64_t n, int64_t j, T tau) {
  for (int64_t k = j + 1; tau != T() && k < n; ++k) {
    const auto term = [&](int64_t i) { return Multiply(Conjugate(a(i, j)), a(i, k)); };
    const T along = Multiply(a(j, k) + PairwiseSum(j + 1, m, term), tau);
    a(j, k) -= along;
    for (int64_t i = j + 1; i < m; ++i) a(i, k) -= Multiply(a(i, j), along);
  }
}

template <typename T>
void Qr(Matrix<T> a, int64_t m, int64_t n, T* tau) {
  using Real = decltype(std::real(T()));
  for (int64_t j = 0; j < std::min(m, n); ++j) {
    // In long double, no square overflows.
    const auto square = [](T value) {
      const long double real = std::real(value), imaginary = std::imag(value);
      return real * real + imaginary * imaginary;
    };
    const long double below = PairwiseSum(j + 1, m, [&](int64_t i) { return square(a(i, j)); });
    const T alpha = a(j, j);
    tau[j] = T();
    if (below == 0 && std::imag(alpha) == 0) continue;
    const Real beta = -std::copysign(Real(std::sqrt(below + square(alpha))), std::real(alpha));
    tau[j] = (beta - alpha) / beta;
    for (int64_t i = j + 1; i < m; ++i) a(i, j) /= alpha - beta;
    a(j, j) = beta;
    Reflect(a, m, n, j, Conjugate(tau[j]));
  }
}

template <typename T>
void FormQ(Matrix<T> a, int64_t m, int64_t n, int64_t k, const T* tau) {
  for (int64_t j = n; j--;) {
    const T scale = j < k ? tau[j] : T();
    Reflect(a, m, n, j, scale);
    for (int64_t i = 0; i < m; ++i) {
      a(i, j) = i == j ? T(1) - scale : i > j && j < k ? -scale * a(i, j) : T();
    }
  }
}

// Calls `function(zero, index)` for each matrix, `zero` having the element type.
template <typename Function>
void ForEach(Type type, int64_t batch, Function function) {
  WithInexactType(type, [&](auto zero) {
    for (int64_t i = 0; i < batch; ++i) function(zero, i);
  });
}

}  // namespace

void Potrf(Type type, int64_t batch, int64_t n, bool lower, void* a, int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    const auto matrix = MatrixAt<decltype(zero)>(a, i, n, n);
    info[i] = Cholesky(lower ? matrix : matrix.Transposed(), n);
  });
}

void Getrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, int32_t* pivots,
           int32_t* info) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    info[i] = Lu(MatrixAt<decltype(zero)>(a, i, m, n), m, n, pivots + i * std::min(m, n));
  });
}

void Trsm(Type type, int64_t batch, int64_t m, int64_t n, TrsmOptions options, const void* a,
          void* b) {
  const int64_t side = options.left ? m : n;
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    SolveTriangular(MatrixAt<T>(a, i, side, side), MatrixAt<T>(b, i, m, n), m, n, options);
  });
}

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

void Geqrf(Type type, int64_t batch, int64_t m, int64_t n, void* a, void* tau) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    Qr(MatrixAt<T>(a, i, m, n), m, n, static_cast<T*>(tau) + i * std::min(m, n));
  });
}

void Orgqr(Type type, int64_t batch, int64_t m, int64_t n, int64_t k, void* a, const void* tau) {
  ForEach(type, batch, [&](auto zero, int64_t i) {
    using T = decltype(zero);
    FormQ(MatrixAt<T>(a, i, m, n), m, n, k, static_cast<const T*>(tau) + i * k);
  });
}

}  // namespace rules_jax::native
