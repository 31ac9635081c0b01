#pragma once

#include "xla/hlo/ir/hlo_module.h"
#include "xla/xla.pb.h"

namespace rules_jax::xla_library {

// Adds two passes to a compilation with these options. One keeps a small loop with a long matmul or
// convolution from becoming one kernel. The other splits large kernels into as many groups as the
// backend option kThreadsOption says, where XLA's own would go by the build host's cores.
void InstallKernelHooks(xla::DebugOptions& options);

// How many loops the first pass changed.
int CountUnhoistedLoops(const xla::HloModule& module);

}  // namespace rules_jax::xla_library
