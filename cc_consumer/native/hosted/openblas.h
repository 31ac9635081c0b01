#pragma once

#include "xla/ffi/api/c_api.h"

namespace rules_jax::native {

// Loads OpenBLAS, and finds the handler of a LAPACK custom call. Returns a message, or null.
const char* FindLapackHandler(const char* target, XLA_FFI_Handler** handler);

}  // namespace rules_jax::native
