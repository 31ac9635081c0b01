// Compiling one operation takes tens of milliseconds, and a program can have thousands of kinds.
// XLA's evaluator does those that are small, and that it rounds as a kernel would.
#pragma once

#include <memory>

#include "absl/types/span.h"
#include "cc_consumer/xla/c_api.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// The row-major result, or null if the operation has to be compiled.
std::shared_ptr<void> EvaluateIfSmall(const xla::HloInstruction& instruction,
                                      absl::Span<const RjArgument> operands);

}  // namespace rules_jax::xla_library
