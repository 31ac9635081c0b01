// What LLVM calls to round to bf16, which libgcc has only from version 13. The result's bits are
// the low ones of a floating-point register.
#include <math.h>

#include "cc_consumer/native/runtime.h"

using rules_jax::native::Read;

extern "C" float rules_jax_truncsfbf2(float value) {
  const uint32_t bits = Read<uint32_t>(&value);
  const uint32_t rounded =
      isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return Read<float>(&rounded);
}

extern "C" float rules_jax_truncdfbf2(double value) {
  return rules_jax_truncsfbf2(static_cast<float>(value));
}
