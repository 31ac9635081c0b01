#include <algorithm>
#include <numeric>

#include "cc_consumer/native/runtime.h"

namespace rules_jax::native {

void Sort(int64_t outer, int64_t length, int64_t inner, const SortOperand* operands,
          int num_operands, Comparator* comparator, bool stable, void* work) {
  auto* pair = static_cast<const void**>(work);
  auto* order = reinterpret_cast<int64_t*>(pair + 2 * num_operands);
  int64_t* merged = order + length;
  auto* values = reinterpret_cast<char*>(merged + length);

  for (int64_t line = 0; line < outer * inner; ++line) {
    const int64_t start = line / inner * length * inner + line % inner;
    const auto element = [&](int operand, int64_t index) {
      return operands[operand].data + (start + index * inner) * operands[operand].width;
    };
    const auto is_less = [&](int64_t a, int64_t b) {
      for (int i = 0; i < num_operands; ++i)
        pair[2 * i] = element(i, a), pair[2 * i + 1] = element(i, b);
      bool less = false;
      comparator(&less, nullptr, pair, nullptr, nullptr, nullptr);
      return less;
    };
    std::iota(order, order + length, 0);
    // As in XLA, so that ties fall in the same order.
    if (!stable) std::sort(order, order + length, is_less);
    // A merge sort, because std::stable_sort allocates.
    for (int64_t run = 1; stable && run < length; run *= 2, std::swap(order, merged)) {
      for (int64_t low = 0; low < length; low += 2 * run) {
        int64_t *middle = order + std::min(low + run, length),
                *high = order + std::min(low + 2 * run, length);
        std::merge(order + low, middle, middle, high, merged + low, is_less);
      }
    }
    for (int operand = 0; operand < num_operands; ++operand) {
      const size_t width = operands[operand].width;
      for (int64_t i = 0; i < length; ++i)
        memcpy(values + i * width, element(operand, order[i]), width);
      for (int64_t i = 0; i < length; ++i) memcpy(element(operand, i), values + i * width, width);
    }
  }
}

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
