// What the generated source of either backend builds on. It includes little, to compile quickly.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/shared/constants.h"

struct RulesJaxPool;

namespace rules_jax::native {

// Functions here return a message, or null for success.

// The steps of one function. It checks nothing, and needs its buffers aligned to kAlignment.
using Body = const char*(const void* const* inputs, void* const* outputs, char* scratch,
                         char* weights, const RulesJaxPool* pool);

// For sizes that depend on symbolic dimensions. Dividing by zero gives zero.
constexpr int64_t FloorDivide(int64_t a, int64_t b) {
  return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0;
}
constexpr int64_t Larger(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t Smaller(int64_t a, int64_t b) { return a < b ? a : b; }

struct Port {
  size_t bytes;
  int shares_with_output;  // For a donated input, the output that may be the same memory, or -1.
};

// Refuses null and misaligned buffers, and an output that overlaps another buffer. `order` has room
// for two indices for each output.
const char* CheckBuffers(const Port* input_ports, const void* const* inputs, size_t num_inputs,
                         const Port* output_ports, void* const* outputs, size_t num_outputs,
                         uint32_t* order);

// True only if CheckBuffers would accept them. With few buffers, whose ports are constants, this
// takes a few instructions, where CheckBuffers can take as long as a small function does.
template <int kInputs, int kOutputs>
[[gnu::always_inline]] inline bool AreFewAndValid(const Port* input_ports,
                                                  const void* const* inputs,
                                                  const Port* output_ports, void* const* outputs) {
  constexpr int kBuffers = kInputs + kOutputs;
  if (kBuffers > 8) return false;
  const auto start = [&](int i) {
    return reinterpret_cast<uintptr_t>(i < kInputs ? inputs[i] : outputs[i - kInputs]);
  };
  const auto port = [&](int i) { return i < kInputs ? input_ports[i] : output_ports[i - kInputs]; };
#pragma GCC unroll 8
  for (int i = 0; i < kBuffers; ++i) {
    if (!start(i) || start(i) % kAlignment) return false;
#pragma GCC unroll 8
    for (int output = kInputs; output < kBuffers; ++output) {
      const bool is_donated = port(i).shares_with_output == output - kInputs;
      if (output <= i || (i < kInputs && is_donated && start(i) == start(output))) continue;
      // A difference that would be negative wraps to a large one.
      if (start(output) - start(i) < port(i).bytes || start(i) - start(output) < port(output).bytes)
        return false;
    }
  }
  return true;
}

}  // namespace rules_jax::native
