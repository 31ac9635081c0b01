// Keeps our arithmetic standard in a program that is built with -ffast-math.
#pragma once

#include <fenv.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "rules_jax must see NaNs: compile this file with -fno-fast-math after any other such flag"
#endif

namespace rules_jax {

// Unless it is inlined, std::isnan is one symbol for the whole program. The linker may keep the
// copy that was compiled with -ffast-math, which always returns false.
static inline bool IsNan(double value) { return __builtin_isnan(value); }
static inline bool IsInfinite(double value) { return __builtin_isinf(value); }
static inline bool IsFinite(double value) { return __builtin_isfinite(value); }
static inline bool HasSignBit(double value) { return __builtin_signbit(value); }

// Round to nearest, keep denormals and trap nothing, until the end of the scope. Linking with
// -ffast-math makes the whole process flush denormals to zero.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
#ifdef __wasm__
  DefaultFloatMode() {}  // There is no other mode.
  ~DefaultFloatMode() {}
#else
  DefaultFloatMode() {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { fesetenv(&saved_); }

 private:
  fenv_t saved_;
#endif
};

}  // namespace rules_jax
