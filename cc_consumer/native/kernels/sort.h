#pragma once

#include "cc_consumer/native/kernels/xla_abi.h"

namespace rules_jax::native {

struct SortOperand {
  char* data;
  size_t width;
};
// Sorts [outer, length, inner] arrays along the middle. `work` holds kSortBytesPerOperand for
// each operand, and then kSortBytesPerElement for each of `length`.
void Sort(int64_t outer, int64_t length, int64_t inner, const SortOperand* operands,
          int num_operands, Comparator* comparator, bool stable, void* work);

struct SortedArray {
  const void* from;
  void* to;
  int64_t width;
};
// Writes [outer, length, inner] arrays in the stable order of u32 keys along the middle. `work`
// holds 16 bytes for each of `length`, and then kRadixSortBytes.
void RadixSort(int64_t outer, int64_t length, int64_t inner, const void* keys,
               const SortedArray* arrays, int num_arrays, void* work);

void TopK(int64_t batch, int64_t length, int64_t k, const float* input, float* values,
          int32_t* indices);

}  // namespace rules_jax::native
