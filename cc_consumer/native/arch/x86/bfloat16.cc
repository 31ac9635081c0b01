#include "cc_consumer/native/kernels/bfloat16.h"

#include "cc_consumer/native/arch/arch.h"

#ifdef RJ_ARCH_X86

// A bf16 is returned in the low bits of a floating-point register.
extern "C" float rules_jax_truncsfbf2(float value) {
  const uint32_t bits = rules_jax::native::RoundToBfloat16(value);
  return rules_jax::native::Read<float>(&bits);
}

extern "C" float rules_jax_truncdfbf2(double value) {
  return rules_jax_truncsfbf2(static_cast<float>(value));
}

#endif  // RJ_ARCH_X86
