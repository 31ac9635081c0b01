#pragma once

#include "xla/ffi/api/ffi.h"

// Divides each row of an f32 matrix by its root mean square.
XLA_FFI_DECLARE_HANDLER_SYMBOL(RmsNorm);
