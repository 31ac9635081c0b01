#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax::xla_library {

// The StableHLO of `source`, with its open sizes fixed by the shapes of `source.inputs`.
absl::StatusOr<std::string> Specialize(const RjSource& source);

}  // namespace rules_jax::xla_library
