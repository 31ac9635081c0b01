// Cuts a product into blocks that stay in the caches, and hands those to the inner loops.
#pragma once

#include <algorithm>

#include "cc_consumer/native/loops.h"

namespace rules_jax::native {

constexpr int64_t kMaxBlockRows = 384, kMaxPieces = 64, kMaxPanelBytes = 32 << 10;

// A matrix by its strides in bytes.
struct Matrix {
  const char* data;
  int64_t row, column;
};

struct Range {
  int64_t begin, end;
};

// The size of equal blocks of at most `most`.
inline int64_t EvenBlock(int64_t size, int64_t most) {
  const int64_t blocks = (size + most - 1) / most;
  return blocks > 1 ? (size + blocks - 1) / blocks : most;
}

inline Epilogue Shifted(const Epilogue& epilogue, int64_t columns) {
  return {epilogue.bias ? epilogue.bias + columns : nullptr, epilogue.rectify};
}

// Computes `rows` by `panels` of C. `Left` has `data`, `step` and `is_vector`, and writes where its
// rows start with Rows(first, count, offsets), and its runs with Pieces(k, depth, product), which
// may take less.
template <typename Left>
void MultiplyBlocks(const Loops& loops, Type type, const Tiling& tiling, const Epilogue& epilogue,
                    const Left& a, const Matrix& b, const Matrix& c, int64_t n, int64_t k,
                    Range rows, Range panels) {
  const int64_t width = type == Type::kF64 ? 8 : 4, lanes = loops.panel_bytes / width;
  const int64_t block_rows = EvenBlock(rows.end - rows.begin, std::min(tiling.rows, kMaxBlockRows));
  const int64_t block_depth =
      EvenBlock(k, tiling.is_packed ? tiling.depth
                                    : std::min(tiling.depth, kMaxPanelBytes / loops.panel_bytes));
  alignas(64) char packed[kMaxPanelBytes];
  int64_t offsets[kMaxBlockRows];
  Piece pieces[kMaxPieces];
  PanelProduct p{a.data,  offsets, 0,        pieces, 0,     a.step, packed, 0,
                 nullptr, c.row,   c.column, 0,      false, packed, {},     a.is_vector};
  for (int64_t m0 = rows.begin; m0 < rows.end; m0 += block_rows) {
    p.num_rows = std::min(block_rows, rows.end - m0);
    a.Rows(m0, p.num_rows, offsets);
    int64_t k0 = 0;
    do {
      p.num_pieces = a.Pieces(k0, std::min(block_depth, k - k0), pieces);
      p.depth = 0;
      for (int64_t i = 0; i < p.num_pieces; ++i) p.depth += pieces[i].length;
      p.add = k0 > 0;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        p.columns = std::min(lanes, n - panel * lanes);
        p.c = const_cast<char*>(c.data) + m0 * c.row + panel * lanes * c.column;
        p.epilogue = k0 + p.depth < k ? Epilogue{} : Shifted(epilogue, panel * lanes);
        if (tiling.is_packed) {
          p.panel = b.data + (panel * k + k0) * loops.panel_bytes;
          const bool wraps = panel + 1 == panels.end && k0 + p.depth < k;
          p.next_panel = b.data + (wraps ? panels.begin * k + k0 + p.depth : (panel + 1) * k + k0) *
                                      loops.panel_bytes;
        } else {
          loops.pack[width / 8](b.data + k0 * b.row + panel * lanes * b.column, b.row, b.column,
                                p.depth, p.columns, packed);
        }
        loops.multiply[static_cast<int>(type)](p);
      }
    } while ((k0 += p.depth) < k);
  }
}

}  // namespace rules_jax::native
