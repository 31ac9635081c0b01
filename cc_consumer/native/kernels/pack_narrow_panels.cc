#include <algorithm>

#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {
namespace {

template <int kSourceBits>
uint32_t ElementAt(const uint8_t* data, int64_t index) {
  if constexpr (kSourceBits == 16) return data[2 * index] | data[2 * index + 1] << 8;
  if constexpr (kSourceBits == 8) return data[index];
  return data[index / 2] >> index % 2 * 4;
}

template <int kSourceBits>
void PackAs(int bits, int64_t lanes, const MatmulShape& shape, const uint8_t* b, uint32_t* row) {
  const int64_t per_row = 32 / bits, step = shape.b.column;
  const uint32_t mask = (1u << bits) - 1;
  for (int64_t column = 0; column < shape.n; column += lanes) {
    const int64_t columns = std::min(lanes, shape.n - column);
    for (int64_t first = 0; first < shape.k; first += per_row, row += lanes) {
      std::fill_n(row, lanes, 0);
      for (int64_t k = first; k < std::min(first + per_row, shape.k); ++k) {
        const int64_t start = k * shape.b.row + column * step, shift = (k - first) * bits;
        const auto add = [&](int64_t stride) {
          for (int64_t j = 0; j < columns; ++j)
            row[j] |= (ElementAt<kSourceBits>(b, start + j * stride) & mask) << shift;
        };
        step == 1 ? add(1) : add(step);  // The compiler vectorizes the first.
      }
    }
  }
}

}  // namespace

void PackNarrowPanels(int source_bits, int bits, int64_t lanes, const MatmulShape& shape,
                      const void* b, void* panels) {
  const auto pack = source_bits == 16 ? PackAs<16> : source_bits == 8 ? PackAs<8> : PackAs<4>;
  pack(bits, lanes, shape, static_cast<const uint8_t*>(b), static_cast<uint32_t*>(panels));
}

}  // namespace rules_jax::native
