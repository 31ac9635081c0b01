#pragma once

#include <complex>

#include "cc_consumer/native/runtime.h"

namespace rules_jax::native {

// Calls `function` with a value of the inexact C++ type that `type` names.
template <typename Function>
void WithInexactType(Type type, Function function) {
  if (type == Type::kF32) function(float());
  if (type == Type::kF64) function(double());
  if (type == Type::kC64) function(std::complex<float>());
  if (type == Type::kC128) function(std::complex<double>());
}

}  // namespace rules_jax::native
