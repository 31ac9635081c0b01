// XLA's code calls __truncsfbf2 and __truncdfbf2 to round to bf16, and libgcc has those only from
// version 13. The compiler redirects the calls to arch/x86/bfloat16.cc, which knows in what
// register a bf16 is returned.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {

// The bits of the nearest bf16. Ties go to the even one, and a NaN becomes a quiet one.
inline uint16_t RoundToBfloat16(float value) {
  const uint32_t bits = Read<uint32_t>(&value);
  return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // namespace rules_jax::native
