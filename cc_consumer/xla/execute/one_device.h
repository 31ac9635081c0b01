// A program runs on one device, and exchanges nothing with its host while it runs.
#pragma once

#include "absl/status/status.h"
#include "xla/hlo/builder/xla_computation.h"
#include "xla/service/computation_placer.h"

namespace rules_jax::xla_library {

// XLA runs a collective only with a device assignment, even if it has one participant.
const xla::DeviceAssignment& OneDevice();

// Refuses the operations that would wait forever, or crash, for want of a peer.
absl::Status CheckRunsOnOneDevice(const xla::XlaComputation& computation);

}  // namespace rules_jax::xla_library
