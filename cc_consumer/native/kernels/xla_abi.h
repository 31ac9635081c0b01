// How the machine code that XLA compiled is called. These restate XLA's own declarations, so that
// the runtime includes nothing of XLA. //tests/pins:kernel_abi_test checks that they agree.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

// XLA lays these out for 64 bits, so on a 32-bit target a pointer is the low half of an 8-byte
// slot.

// From xla/backends/cpu/runtime/kernel_c_api.h.
struct KernelArgument {
  alignas(8) const void* data;
  alignas(8) uint64_t size;
};
struct Workgroup {
  uint64_t x, y, z;
};
struct KernelFrame {
  alignas(8) const Workgroup* count;
  alignas(8) const Workgroup* index;
  alignas(8) uint64_t num_arguments;
  alignas(8) const KernelArgument* arguments;
};
using Kernel = void*(const KernelFrame*);

// From xla/backends/cpu/runtime/function_library.h.
using Comparator = bool(const void** values);
// How many pointers apart a comparator's `values` are.
constexpr size_t kPointersPerSlot = 8 / sizeof(void*);

}  // namespace rules_jax::native
