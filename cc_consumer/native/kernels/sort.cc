#include "cc_consumer/native/kernels/sort.h"

#include <string.h>

#include <algorithm>
#include <numeric>

#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {

void Sort(int64_t outer, int64_t length, int64_t inner, const SortOperand* operands,
          int num_operands, Comparator* comparator, bool stable, void* work) {
  // Two pointers for each operand. For each element, two indices and a value as wide as a c128.
  static_assert(kSortBytesPerOperand >= 2 * kPointersPerSlot * sizeof(void*));
  static_assert(kSortBytesPerElement >= 2 * sizeof(int64_t) + 2 * sizeof(double));
  auto* pair = static_cast<const void**>(work);
  auto* order = reinterpret_cast<int64_t*>(pair + 2 * kPointersPerSlot * num_operands);
  int64_t* merged = order + length;
  auto* values = reinterpret_cast<char*>(merged + length);

  for (int64_t line = 0; line < outer * inner; ++line) {
    const int64_t start = line / inner * length * inner + line % inner;
    const auto element = [&](int operand, int64_t index) {
      return operands[operand].data + (start + index * inner) * operands[operand].width;
    };
    const auto is_less = [&](int64_t a, int64_t b) {
      for (int i = 0; i < num_operands; ++i) {
        pair[2 * i * kPointersPerSlot] = element(i, a);
        pair[(2 * i + 1) * kPointersPerSlot] = element(i, b);
      }
      return comparator(pair);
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

}  // namespace rules_jax::native
