#pragma once

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// Turns what cc_consumer/native does faster than XLA's kernels into custom calls, which
// jax_to_ir/native/products.py knows by their targets. Says whether there were any.
absl::StatusOr<bool> CallRuntime(xla::HloModule& module, bool for_reductions);

}  // namespace rules_jax::xla_library
