#pragma once

#include "cc_consumer/xla/c_api.h"

namespace rules_jax::xla_library {

// The XLA_FFI_Handler for a jax.debug.print, which docs/formats.md describes. It is one function,
// which passes each line to the latest `on_print`.
void* PrintHandler(RjOnPrint on_print);

}  // namespace rules_jax::xla_library
