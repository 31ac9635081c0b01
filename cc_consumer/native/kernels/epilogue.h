// What follows an f32 matmul or convolution, while its results are still in registers. Every
// kernel applies it through this file, so a new epilogue changes nothing else in the runtime.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/read.h"

namespace rules_jax::native {

// With all of its fields zero, it does nothing.
struct Epilogue {
  const float* bias;  // One for each column, or null.
  bool relu;
};

// The epilogue of the part of a result that starts at `column`.
inline Epilogue FromColumn(Epilogue epilogue, int64_t column) {
  if (epilogue.bias) epilogue.bias += column;
  return epilogue;
}

// `value` is a float, or a vector of them, for the columns from `column` on.
template <typename Value>
static inline Value ApplyEpilogue(Value value, const Epilogue& epilogue, int64_t column) {
  if (epilogue.bias) value += Read<Value>(epilogue.bias + column);
  return epilogue.relu ? (value <= 0 ? 0 : value) : value;  // A NaN stays.
}

}  // namespace rules_jax::native
