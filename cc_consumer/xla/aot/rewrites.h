#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {

// How often each rewrite applied, by its name. Those that never did are there too.
using RewriteCounts = std::map<std::string, int>;

// Runs our HLO passes, which come before XLA's own in ahead-of-time compilation. With
// `prefers_xla_reductions`, the runtime takes only the sums that XLA's kernels would get less
// right.
absl::StatusOr<RewriteCounts> RewriteToRuntimeCalls(xla::HloModule& module,
                                                    bool prefers_xla_reductions);

}  // namespace rules_jax::xla_library
