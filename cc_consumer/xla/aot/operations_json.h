#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// A JSON list of the module's computations, each an HloComputationProto. Instructions keep what
// determines their results, but of the constants only small ones keep their values.
absl::StatusOr<std::string> ComputationsAsJson(const xla::HloModule& module);

}  // namespace rules_jax::xla_library
