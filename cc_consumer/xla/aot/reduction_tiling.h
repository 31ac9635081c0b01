#pragma once

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// Whether it reduces an array that is too large to keep in scratch memory without need.
bool IsLargeReduction(const xla::HloInstruction& instruction);

// Both XLA's long reductions and the runtime's read their operand from memory. If a large one is
// computed only to be reduced, this makes a loop that computes and reduces one tile at a time.
// It does not look into calls. Says whether it applied.
absl::StatusOr<bool> TileReduction(xla::HloInstruction* reduce);

}  // namespace rules_jax::xla_library
