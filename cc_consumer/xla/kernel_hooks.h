#pragma once

namespace rules_jax::xla_library {

// From now on, a compilation with the backend option xla_rules_jax_threads splits its large kernels
// into that many groups. XLA's own pass would go by the build host's cores.
void InstallKernelSplitter();

}  // namespace rules_jax::xla_library
