// Rewrites that turn what cc_consumer/native does better than XLA's kernels into custom calls,
// which the native compiler knows by their targets. Each says whether it applied.
#pragma once

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// Makes XLA accept a new custom call of ours, and names it after its target.
void DeclareRuntimeCall(xla::HloInstruction& call);

// With `only_for_accuracy`, it leaves those that the runtime would only make faster.
absl::StatusOr<bool> ReplaceReduction(xla::HloInstruction* reduce, bool only_for_accuracy);
absl::StatusOr<bool> ReplaceInt8Matmul(xla::HloInstruction* dot);
absl::StatusOr<bool> ReplaceBatchedMatmul(xla::HloInstruction* dot);

}  // namespace rules_jax::xla_library
