// The sizes and thresholds that the runtime and the compiler must agree on.
// jax_to_ir/native/shared_constants.py reads them from here, so each is one line with one integer.
#pragma once

#include <stdint.h>

namespace rules_jax::native {

// Of every buffer, constant and region of the scratch memory, in bytes.
constexpr int64_t kAlignment = 64;

// How many terms of a matmul are added one after another. jax.jit spreads the terms of a narrow one
// over the lanes of a vector, which makes it more accurate than a wide one.
constexpr int64_t kMaxNarrowColumns = 32;
constexpr int64_t kNarrowRunLength = 32;
constexpr int64_t kWideRunLength = 128;

// The workspace of a sort, in bytes: for each operand, and for each element of the sorted axis.
constexpr int64_t kSortBytesPerOperand = 16;
constexpr int64_t kSortBytesPerElement = 32;

// A radix sort's counts, in bytes.
constexpr int64_t kRadixSortBytes = 4096;

// How many keys the queries of AttendByRows take together, from the first-level cache.
constexpr int64_t kSharedKeys = 32;

// The scratch memory in which the call of a method keeps track of each of its arrays.
constexpr int64_t kBookkeepingBytes = 24;
// The same for what each is at the sizes of a call, if the method has symbolic dimensions.
constexpr int64_t kSizedLeafBytes = 112;

// The symbolic dimensions of one method.
constexpr int64_t kMaxDimensions = 32;

// The arguments and results of one FFI call together.
constexpr int64_t kMaxFfiBuffers = 256;

}  // namespace rules_jax::native
