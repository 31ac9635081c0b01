// Calls the kernels that XLA compiled, and our own loops.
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

// Loops that jax_to_ir/native/objects/loops.py compiled. Of `parts` shares of their work, they do
// those from `begin` up to `end`.
using Loops = void(void* const* buffers, const int64_t* sizes, int64_t begin, int64_t end,
                   int64_t parts);

void ShareLoops(const Threads& threads, Loops* loops, void* const* buffers, const int64_t* sizes,
                int64_t nanoseconds);

}  // namespace rules_jax::native
