#pragma once

#include "absl/status/status.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// Inlines every call, and simplifies elementwise arithmetic on floats as XLA would.
//
// Some of those simplifications decide whether a result is finite: `x * mask` becomes a select, and
// `log(exp(x))` becomes x. XLA could not make them in operations that we have taken from it.
absl::Status InlineAndSimplify(xla::HloModule& module);

}  // namespace rules_jax::xla_library
