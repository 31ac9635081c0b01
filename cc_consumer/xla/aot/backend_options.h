// The keys of DebugOptions.xla_backend_extra_options that a compilation may use.
#pragma once

#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla/service/cpu/cpu_options.h"
#include "xla/xla.pb.h"

namespace rules_jax::xla_library {

// If present, the runtime takes only the sums that XLA's kernels would add less accurately.
constexpr char kLeaveReductionsOption[] = "xla_rules_jax_leave_reductions";
// Into how many groups a large kernel is split.
constexpr char kThreadsOption[] = "xla_rules_jax_threads";

// XLA ignores a key that it does not know. Its own keys are taken from its header, so a new pin
// that renames one fails here.
inline absl::Status CheckBackendOptions(const xla::DebugOptions& options) {
  constexpr std::string_view kKnown[] = {
      xla::cpu::options::kDisableLoopUnrolling,
      xla::cpu::options::kLlvmIrDotTilingFactor,
      xla::cpu::options::kSmallWhileLoopByteThreshold,
      kLeaveReductionsOption,
      kThreadsOption,
  };
  for (const auto& [key, value] : options.xla_backend_extra_options()) {
    if (absl::c_linear_search(kKnown, key)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the backend option ", key,
                     " is unknown, and XLA would ignore it. cc_consumer/xla/aot/backend_options.h "
                     "lists the known ones: ",
                     absl::StrJoin(kKnown, ", ")));
  }
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
