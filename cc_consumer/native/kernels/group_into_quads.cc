#include <algorithm>

#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {

// What fills a last quad does not matter, since the left side has zeros there.
void GroupIntoQuads(bool is_signed, bool along_rows, int64_t rows, int64_t columns,
                    const void* from, void* to) {
  const auto* __restrict bytes = static_cast<const uint8_t*>(from);
  auto* __restrict quads = static_cast<uint8_t*>(to);
  const uint8_t flip = is_signed ? 128 : 0;
  for (int64_t row = 0; along_rows && row < rows; ++row, bytes += columns) {
    for (int64_t i = 0; i < columns; ++i) *quads++ = bytes[i] ^ flip;
    for (int64_t i = columns; i % 4; ++i) *quads++ = 0;
  }
  for (int64_t row = 0; !along_rows && row < rows; row += 4, quads += 4 * columns) {
    const auto start = [&](int term) { return bytes + std::min(row + term, rows - 1) * columns; };
    const uint8_t *first = start(0), *second = start(1), *third = start(2), *fourth = start(3);
    for (int64_t i = 0; i < columns; ++i) {
      quads[4 * i] = first[i] ^ flip;
      quads[4 * i + 1] = second[i] ^ flip;
      quads[4 * i + 2] = third[i] ^ flip;
      quads[4 * i + 3] = fourth[i] ^ flip;
    }
  }
}

}  // namespace rules_jax::native
