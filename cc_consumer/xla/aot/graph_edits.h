// Lets jax_to_ir/native/fusion look at a program before XLA optimizes it, and replace parts of it.
// Both steps come after InlineAndSimplify, so they see the same instructions by the same names.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "cc_consumer/xla/c_api.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// Writes the computations as operations_json.h describes them.
absl::Status WriteGraph(const RjSource& source, const char* path);

// Applies the edits in the HLO text at `path`, if there is such a file.
//
// Each computation there but the entry is one edit, which frontend attributes tie to the program.
// Each parameter `reads` an instruction. If the root `replaces` an instruction, the computation
// takes its place, with the metadata of the instruction that the root names as its `origin`. If the
// root has the attribute kStaysALoop, so will the loop that it reads.
//
// With output="N", only that output of the program is replaced. With among="later", the
// users that the replacement depends on do not. Later edits can read what an instruction `defines`.
absl::Status ApplyGraphEdits(xla::HloModule& module, const std::string& path);

}  // namespace rules_jax::xla_library
