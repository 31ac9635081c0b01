// Guards against XLA's conversion from StableHLO, which simplifies the program on its way to HLO.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace rules_jax::xla_library {

// The conversion reads a constant index of an unsigned type as signed. If `module` has unsigned
// indices, this gives the same program with signed ones.
absl::StatusOr<std::optional<std::string>> WithSignedIndices(std::string_view module);

}  // namespace rules_jax::xla_library
