// Prints floats exactly, with integer arithmetic alone, so that firmware needs no printf.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/message.h"

namespace rules_jax::native {

// A number in one of IEEE 754's binary formats, or in bfloat16.
struct FloatBits {
  uint64_t bits;
  int exponent_bits, fraction_bits;
};

enum class FloatStyle {
  kScalar,        // As Python prints a float: 2.0, and 0.10000000149011612 for an f32.
  kComplexPart,   // The same, but 2.
  kArrayElement,  // As NumPy prints an array: "2." and 0.1.
};

void AddFloat(Message& message, FloatBits value, FloatStyle style);

// As Python's format() does. `notation` is 'e', 'f' or 'g'.
void AddFloat(Message& message, FloatBits value, char notation, int precision);
void AddIntegerAsFloat(Message& message, bool is_negative, uint64_t magnitude, char notation,
                       int precision);

}  // namespace rules_jax::native
