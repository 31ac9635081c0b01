// XLA FFI handlers for the LAPACK custom calls that JAX's CPU lowerings emit.
#pragma once

#include <string>
#include <vector>

#include "xla/ffi/api/c_api.h"

namespace rules_jax::lapack {

struct Handler {
  std::string target;  // Such as lapack_spotrf_ffi.
  XLA_FFI_Handler* function;
};

std::vector<Handler> Handlers();

// Opens the OpenBLAS that the handlers call. Returns a message, or nothing on success.
std::string Load(const char* path);

}  // namespace rules_jax::lapack
