#pragma once

#include "absl/status/statusor.h"
#include "cc_consumer/xla/c_api.h"
#include "xla/hlo/builder/xla_computation.h"

namespace rules_jax::xla_library {

// HLO or StableHLO, in binary or text, as a computation whose parameters are the caller's inputs.
absl::StatusOr<xla::XlaComputation> ReadComputation(const RjSource& source);

}  // namespace rules_jax::xla_library
