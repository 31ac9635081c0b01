#pragma once

#include <stdint.h>

namespace rules_jax::native {

inline namespace aarch64_processor {

// JAX's floating-point mode, until the end of the scope: round to nearest, flush denormals, no
// traps.
class FloatMode {
 public:
  FloatMode() {
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved_));
    Set(kFlushToZero);
  }
  FloatMode(const FloatMode&) = delete;
  ~FloatMode() { Set(saved_); }

 private:
  static constexpr uint64_t kFlushToZero = 1 << 24;
  static void Set(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

  uint64_t saved_;
};

// Tells the processor that this thread is waiting in a loop.
inline void SpinHint() { __asm__ volatile("yield"); }

}  // namespace aarch64_processor

}  // namespace rules_jax::native
