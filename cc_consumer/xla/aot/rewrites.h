#pragma once

#include "absl/status/statusor.h"
#include "cc_consumer/xla/rewriting.h"

namespace rules_jax::xla_library {

// Runs our HLO passes, which come before XLA's own in ahead-of-time compilation.
// backend_options.h has the options that they read.
absl::StatusOr<RewriteCounts> RewriteToRuntimeCalls(xla::HloModule& module,
                                                    const xla::DebugOptions& options);

}  // namespace rules_jax::xla_library
