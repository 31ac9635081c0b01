#pragma once

#include <stdint.h>

// The stack is a few kilobytes in all, and there is no cache for large blocks to fill.
#define RJ_SMALL_STACK
// There are no threads, and so no thread_local.
#define RJ_BARE_METAL

namespace rules_jax::native {

inline namespace cortex_m_processor {

// JAX's floating-point mode, until the end of the scope: round to nearest, and flush denormals.
// Doubles are computed in software, which keeps their denormals.
class FloatMode {
 public:
  FloatMode() {
    __asm__ volatile("vmrs %0, fpscr" : "=r"(saved_));
    Set(kFlushToZero);
  }
  FloatMode(const FloatMode&) = delete;
  ~FloatMode() { Set(saved_); }

 private:
  static constexpr uint32_t kFlushToZero = 1 << 24;
  static void Set(uint32_t mode) { __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }

  uint32_t saved_;
};

}  // namespace cortex_m_processor

}  // namespace rules_jax::native
