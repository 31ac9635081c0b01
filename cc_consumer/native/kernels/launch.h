// Calls the kernels that XLA compiled.
#pragma once

#include "cc_consumer/native/kernels/threads.h"
#include "cc_consumer/native/kernels/xla_abi.h"

namespace rules_jax::native {

// As statics of an inline function these would be unique symbols, which dlclose cannot unload.
constexpr Workgroup kOneWorkgroup{1, 1, 1}, kFirstWorkgroup{0, 0, 0};

template <size_t kCount>
static inline void Launch(Kernel* kernel, const KernelArgument (&arguments)[kCount]) {
  const KernelFrame frame{&kOneWorkgroup, &kFirstWorkgroup, kCount, arguments};
  kernel(&frame);
}

void LaunchGroups(const Threads& threads, Kernel* kernel, const KernelArgument* arguments,
                  size_t num_arguments, const Workgroup& count);
template <size_t kCount>
inline void Launch(Kernel* kernel, const KernelArgument (&arguments)[kCount],
                   const Threads& threads, const Workgroup& count) {
  LaunchGroups(threads, kernel, arguments, kCount, count);
}

}  // namespace rules_jax::native
