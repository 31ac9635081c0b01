#pragma once

#include "xla/hlo/ir/hlo_module.h"
#include "xla/xla.pb.h"

namespace rules_jax::xla_library {

// The frontend attribute of a loop that must not become one kernel.
constexpr char kStaysALoop[] = "xla_rules_jax_stays_a_loop";

// Adds three passes to a compilation with these options. The first keeps a small loop from becoming
// one kernel if it has that attribute, or a long matmul or convolution. The second splits large
// kernels into as many groups as the backend option kThreadsOption says, where XLA's own would go
// by the build host's cores. The third serves FreedOnceOptimized.
void InstallKernelHooks(xla::DebugOptions& options);

// While this lasts, a compilation on this thread frees `proto` before it makes its result, which
// copies the constants twice. XLA's client has no way to take a program over.
class FreedOnceOptimized {
 public:
  explicit FreedOnceOptimized(xla::HloModuleProto& proto);
  ~FreedOnceOptimized();
};

// How many loops the first pass changed.
int CountUnhoistedLoops(const xla::HloModule& module);

}  // namespace rules_jax::xla_library
