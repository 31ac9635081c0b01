// Reads, writes and prints single elements of any DType.
#pragma once

#include <cstdint>
#include <string>

#include "cc_consumer/dtype.h"

namespace rules_jax {

enum class Kind { kBool, kSigned, kUnsigned, kFloat, kComplex };

Kind KindOf(DType dtype);
inline bool IsInexact(DType dtype) {
  return KindOf(dtype) == Kind::kFloat || KindOf(dtype) == Kind::kComplex;
}
// The gap between 1 and the next value of an inexact type.
double Epsilon(DType dtype);
// The narrowest type of NumPy's that holds every value of `dtype`.
DType NumpyType(DType dtype);

// A value of any type, exactly.
struct Element {
  static Element Integer(bool is_negative, uint64_t magnitude);

  double real = 0;
  double imaginary = 0;
  bool is_inexact = false;  // Only such a value may be rounded.
  // An integer above 2^53 is `real` plus this. On some targets, a long double is no wider.
  int remainder = 0;
};

// These three need a DefaultFloatMode.
Element ReadElement(DType dtype, const void* data, size_t index);
// Floats are rounded to nearest; returns false for anything else that `dtype` can't hold.
bool WriteElement(DType dtype, void* data, size_t index, const Element& element);
// The shortest text that reads back as the same value of `dtype`.
std::string FormatElement(DType dtype, const Element& element);

}  // namespace rules_jax
