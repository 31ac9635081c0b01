#pragma once

namespace rules_jax::native {

inline namespace x86_processor {

// Why this processor cannot run code compiled for `cpu`, such as "x86-64-v3", or null if it can.
const char* CheckCpu(const char* cpu);

// Whether it has AVX-512 VNNI, provided that it can run x86-64-v4.
bool HasVnni();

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

// Tells the processor that this thread is waiting in a loop.
inline void SpinHint() { __builtin_ia32_pause(); }

}  // namespace x86_processor

}  // namespace rules_jax::native
