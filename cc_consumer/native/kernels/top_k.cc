#include <algorithm>
#include <numeric>

#include "cc_consumer/native/kernels/read.h"
#include "cc_consumer/native/kernels/sort.h"

namespace rules_jax::native {

void TopK(int64_t batch, int64_t length, int64_t k, const float* input, float* values,
          int32_t* indices) {
  for (int64_t row = 0; k && row < batch; ++row, input += length, values += k, indices += k) {
    // The total order of floats, in which -0 < 0 and NaN is the largest; ties go to the first.
    const auto rank = [&](int32_t index) {
      const int32_t bits = Read<int32_t>(input + index);
      return bits < 0 ? bits ^ INT32_MAX : bits;
    };
    const auto is_better = [&](int32_t a, int32_t b) {
      return rank(a) != rank(b) ? rank(a) > rank(b) : a < b;
    };
    std::iota(indices, indices + k, 0);
    std::make_heap(indices, indices + k, is_better);
    for (int32_t index = k; index < length; ++index) {
      if (!is_better(index, indices[0])) continue;
      std::pop_heap(indices, indices + k, is_better);
      indices[k - 1] = index;
      std::push_heap(indices, indices + k, is_better);
    }
    std::sort_heap(indices, indices + k, is_better);
    for (int64_t i = 0; i < k; ++i) values[i] = input[indices[i]];
  }
}

}  // namespace rules_jax::native
