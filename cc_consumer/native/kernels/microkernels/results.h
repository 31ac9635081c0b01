// How the microkernels of matmuls and convolutions write their sums.
#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"
#include "cc_consumer/native/kernels/summation.h"

namespace rules_jax::native {
namespace {

// `Value` is an element or a vector of them.
template <typename Value>
inline void StoreSums(Value sums, bool accumulate, bool subtract, char* to) {
  if (accumulate) sums = subtract ? Read<Value>(to) - sums : Read<Value>(to) + sums;
  memcpy(to, &sums, sizeof sums);
}

// It is flattened because Compensate has external linkage.
template <typename T>
[[gnu::flatten]] void UpdateTotalsOf(const Block& block, char* totals, bool is_first,
                                     bool is_last) {
  for (int64_t i = 0; i < block.num_rows; ++i) {
    for (int64_t j = 0; j < block.columns; ++j) {
      const int64_t at = i * block.c_row + j * block.c_column;
      T& partial = *reinterpret_cast<T*>(block.c + at);
      T& total = *reinterpret_cast<T*>(totals + at);
      if (is_first) total = 0;
      is_last ? void(partial += total) : Compensate(total, partial);
    }
  }
}

}  // namespace
}  // namespace rules_jax::native
