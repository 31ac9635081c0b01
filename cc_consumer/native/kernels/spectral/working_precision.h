// Arithmetic in 64 bits that neither overflows nor underflows, and the memory for it.
#pragma once

#include <limits>
#include <type_traits>

#include "cc_consumer/native/kernels/factorizations/matrix.h"

namespace rules_jax::native {
namespace {

template <typename T>
using RealOf = decltype(std::real(T()));

template <typename T>
constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

// The type that a matrix of T is computed in.
template <typename T>
using Wide = std::conditional_t<kIsComplex<T>, std::complex<double>, double>;

// The signs of vectors depend on the number of iterations. So these stop where LAPACK's do, at the
// unit roundoff of the caller's type.
template <typename T>
constexpr double kRoundoff = std::numeric_limits<RealOf<T>>::epsilon() / 2;

constexpr double kSmallestNormal = std::numeric_limits<double>::min();

// A power of two that makes `size` safe to square.
inline double SafeScale(double size) {
  double scale = 1;
  for (int i = 0; i < 7 && size * scale > 0x1p130; ++i) scale *= 0x1p-130;
  for (int i = 0; i < 7 && size * scale < 0x1p-130; ++i) scale *= 0x1p130;
  return scale;
}

inline double Hypot(double x, double y) {
  const double scale = SafeScale(std::max(std::abs(x), std::abs(y)));
  x *= scale, y *= scale;
  return std::sqrt(x * x + y * y) / scale;
}

template <typename T>
double LargestPart(T value) {
  return std::max(std::abs(std::real(value)), std::abs(std::imag(value)));
}

template <typename T>
double SquaredMagnitude(T value) {
  return std::real(Multiply(Conjugate(value), value));
}

// Scales `count` elements to a safe size, and returns the factor, or 0 if one is not finite.
template <typename T>
double ScaleIfFinite(T* elements, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(std::real(elements[i])) || !std::isfinite(std::imag(elements[i]))) return 0;
    largest = std::max(largest, LargestPart(elements[i]));
  }
  const double scale = SafeScale(largest);
  for (int64_t i = 0; i < count; ++i) elements[i] *= scale;
  return scale;
}

// Hands out a workspace, one array after another.
class Arena {
 public:
  explicit Arena(void* memory) : next_(static_cast<char*>(memory)) {}

  template <typename T>
  T* Take(int64_t count) {
    T* const array = reinterpret_cast<T*>(next_);
    next_ += count * sizeof(T);
    return array;
  }

  template <typename T>
  MatrixView<T> TakeMatrix(int64_t rows, int64_t columns) {
    return {Take<T>(rows * columns), 1, rows};
  }

 private:
  char* next_;
};

}  // namespace
}  // namespace rules_jax::native
