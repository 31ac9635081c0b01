// How each DType lays out its bits.
#pragma once

#include "cc_consumer/dtype.h"
#include "cc_consumer/internal/element.h"

namespace rules_jax {

// Which bit patterns of a float are not finite numbers.
enum class Specials {
  kIeee,          // The top exponent: infinities and NaNs.
  kAllOnesNan,    // No infinity.
  kMinusZeroNan,  // No infinity and no negative zero.
  kNone,
};

struct DTypeInfo {
  const char* name;
  Kind kind;
  int bits;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::kIeee;
};

const DTypeInfo& InfoOf(DType dtype);

}  // namespace rules_jax
