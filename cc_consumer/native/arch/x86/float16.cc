// The conversions of f16 that XLA's object calls. Before LLVM 15 and GCC 12, the compilers' own
// libraries lacked them, or passed an f16 in another register.
#include <stdint.h>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/read.h"

#ifdef RJ_ARCH_X86

using rules_jax::native::Read;

// An f16 is passed and returned in the low bits of a floating-point register.

extern "C" float rules_jax_extendhfsf2(float half) {
  const uint32_t bits = Read<uint32_t>(&half), magnitude = bits & 0x7fff;
  const float denormal = static_cast<float>(magnitude) * 0x1p-24f;
  const uint32_t wide = magnitude < 0x400    ? Read<uint32_t>(&denormal)
                        : magnitude < 0x7c00 ? (magnitude << 13) + ((127 - 15) << 23)
                                             : (magnitude << 13) | 0x7f800000;
  const uint32_t with_sign = wide | (bits & 0x8000) << 16;
  return Read<float>(&with_sign);
}

// Ties go to the even one.
extern "C" float rules_jax_truncdfhf2(double value) {
  const uint64_t bits = Read<uint64_t>(&value), magnitude = bits << 1 >> 1;
  const int exponent = static_cast<int>(magnitude >> 52) - 1023;
  uint32_t half = 0;
  if (exponent > 15) {
    half = magnitude > uint64_t{0x7ff} << 52 ? 0x7e00 : 0x7c00;
  } else if (exponent >= -25) {
    const int dropped = 42 + (exponent < -14 ? -14 - exponent : 0);
    const uint64_t one = 1, significand = (magnitude & ((one << 52) - 1)) | one << 52;
    const uint64_t bias = (one << (dropped - 1)) - 1 + (significand >> dropped & 1);
    // The leading one of the significand, and a carry out of it, both add to the exponent.
    half = static_cast<uint32_t>((significand + bias) >> dropped) +
           (exponent < -14 ? 0 : static_cast<uint32_t>(exponent + 14) << 10);
  }
  half |= static_cast<uint32_t>(bits >> 63) << 15;
  return Read<float>(&half);
}

extern "C" float rules_jax_truncsfhf2(float value) { return rules_jax_truncdfhf2(value); }

#endif  // RJ_ARCH_X86
