#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// How often each rewrite applied, by its name. Those that never did are there too.
using RewriteCounts = std::map<std::string, int>;

// Runs our HLO passes, which come before XLA's own in ahead-of-time compilation.
// backend_options.h has the options that they read.
absl::StatusOr<RewriteCounts> RewriteToRuntimeCalls(xla::HloModule& module,
                                                    const xla::DebugOptions& options);

}  // namespace rules_jax::xla_library
