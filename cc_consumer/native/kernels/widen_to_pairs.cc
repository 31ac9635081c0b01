#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {

void WidenToPairs(const WidenMicrokernel& microkernel, bool along_rows, int64_t rows,
                  int64_t columns, const void* from, void* to) {
  const char* bytes = static_cast<const char*>(from);
  auto* pairs = static_cast<int16_t*>(to);
  // An odd one out is paired with zero.
  for (int64_t row = 0; along_rows && row < rows; ++row, pairs += columns + columns % 2) {
    microkernel.widen(bytes + row * columns, nullptr, columns, pairs);
    if (columns % 2) pairs[columns] = 0;
  }
  for (int64_t row = 0; !along_rows && row < rows; row += 2, pairs += 2 * columns) {
    const char* first = bytes + row * columns;
    microkernel.widen(first, row + 1 < rows ? first + columns : first, columns, pairs);
    for (int64_t i = 0; row + 1 == rows && i < columns; ++i) pairs[2 * i + 1] = 0;
  }
}

}  // namespace rules_jax::native
