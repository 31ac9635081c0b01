// Arithmetic that is the same for real and complex numbers.
#pragma once

#include <complex>

#include "cc_consumer/native/kernels/element_type.h"

namespace rules_jax::native {

// Calls `function` with a value of the C++ type that `type` names.
template <typename Function>
void WithType(Type type, Function function) {
  if (type == Type::kF32) function(float());
  if (type == Type::kF64) function(double());
  if (type == Type::kC64) function(std::complex<float>());
  if (type == Type::kC128) function(std::complex<double>());
}

// As in XLA. std::complex's own product turns some NaNs back into infinities.
template <typename T>
T Multiply(T a, T b) {
  return a * b;
}
template <typename T>
std::complex<T> Multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace rules_jax::native
