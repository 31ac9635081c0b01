// What the generated source of either backend builds on. It includes little, to compile quickly.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct RulesJaxPool;

namespace rules_jax::native {

// Functions here return a message, or null for success.
struct Library {
  const char* stamp;
  size_t scratch_bytes;
  const char* (*initialize)();
  const char* (*run)(const void* const* inputs, void* const* outputs, void* scratch);
  // Set if a call can use a pool.
  int threads = 1;
  const char* (*run_on_pool)(const void* const* inputs, void* const* outputs, void* scratch,
                             const RulesJaxPool* pool) = nullptr;
};

// JAX's floating-point mode, until the end of the scope: round to nearest, flush denormals, no
// traps.
class FloatMode {
 public:
  FloatMode() : saved_(__builtin_ia32_stmxcsr()) { __builtin_ia32_ldmxcsr(0x9fc0); }
  FloatMode(const FloatMode&) = delete;
  ~FloatMode() { __builtin_ia32_ldmxcsr(saved_); }

 private:
  unsigned saved_;
};

struct Port {
  size_t bytes;
  int shares_with_output;  // For a donated input, the output that may be the same memory, or -1.
};

// Refuses null and misaligned buffers, and an output that overlaps another buffer.
const char* CheckBuffers(const Port* input_ports, const void* const* inputs, size_t num_inputs,
                         const Port* output_ports, void* const* outputs, size_t num_outputs);

// Fills `weights`, one buffer for each input of the stamp that a weights file supplies.
const char* LoadWeights(const char* stamp, const char* const* files, size_t num_files,
                        void* const* weights);

// A copy of `text`, perhaps cut, that lasts until this thread's next.
const char* KeepMessage(const char* text);

}  // namespace rules_jax::native
