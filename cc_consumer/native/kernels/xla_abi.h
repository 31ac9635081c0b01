// How the machine code that XLA compiled is called. These restate XLA's own declarations, so that
// the runtime includes nothing of XLA. //tests/pins:kernel_abi_test checks that they agree.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

// From xla/backends/cpu/runtime/kernel_c_api.h.
struct KernelArgument {
  const void* data;
  size_t size;
};
struct Workgroup {
  uint64_t x, y, z;
};
struct KernelFrame {
  const Workgroup* count;
  const Workgroup* index;
  size_t num_arguments;
  const KernelArgument* arguments;
};
using Kernel = void*(const KernelFrame*);

// From xla/backends/cpu/runtime/function_library.h.
using Comparator = void(bool* less, const void* options, const void** values, const void* buffers,
                        const void* status, const void* counters);

}  // namespace rules_jax::native
