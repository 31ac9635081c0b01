#pragma once

#include <fenv.h>

namespace rules_jax::native {

inline namespace portable_processor {

// Round to nearest and no traps, until the end of the scope. JAX also flushes denormals to zero,
// which standard C++ cannot ask for, so a result that involves one can differ from JAX's.
class FloatMode {
 public:
  FloatMode() {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
  }
  FloatMode(const FloatMode&) = delete;
  ~FloatMode() { fesetenv(&saved_); }

 private:
  fenv_t saved_;
};

// Standard C++ has no hint for a thread that is waiting in a loop.
inline void SpinHint() {}

}  // namespace portable_processor

}  // namespace rules_jax::native
