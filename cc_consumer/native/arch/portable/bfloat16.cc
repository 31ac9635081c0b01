#include "cc_consumer/native/kernels/bfloat16.h"

#include "cc_consumer/native/arch/arch.h"

// Only a compiler that has the type knows how a bf16 is returned. With any other, a program that
// rounds to bf16 fails to link, where a guess could give it wrong numbers.
#if defined(RJ_ARCH_PORTABLE) && (defined(__BFLT16_MAX__) || defined(__aarch64__))

extern "C" __bf16 rules_jax_truncsfbf2(float value) {
  const uint16_t bits = rules_jax::native::RoundToBfloat16(value);
  return rules_jax::native::Read<__bf16>(&bits);
}

extern "C" __bf16 rules_jax_truncdfbf2(double value) {
  return rules_jax_truncsfbf2(static_cast<float>(value));
}

#endif
