// Cuts a product into blocks that stay in the caches, and hands those to the inner loops.
#pragma once

#include <algorithm>

#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/native/kernels/microkernels.h"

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

inline int64_t WidthOf(Type type) { return type == Type::kF64 ? 8 : 4; }

inline Epilogue Shifted(const Epilogue& epilogue, int64_t columns) {
  return {epilogue.bias ? epilogue.bias + columns : nullptr, epilogue.rectify};
}

// The inner loops add each block of a sum to the result, whose error would grow with the number of
// blocks. This moves the result into a compensated total every few blocks, and back before the
// last.
class LongSums {
 public:
  // `totals` is null, or has the layout of `result`.
  LongSums(Type type, const void* result, void* totals)
      : type_(type),
        result_(static_cast<const char*>(result)),
        totals_(static_cast<char*>(totals)) {}

  void BeforeBlock(const PanelProduct& p, int64_t block, bool is_last) const {
    if (!totals_ || block < kBlocksBetween || (block % kBlocksBetween && !is_last)) return;
    if (block == kBlocksBetween && is_last) return;
    type_ == Type::kF64 ? Update<double>(p, block == kBlocksBetween, is_last)
                        : Update<float>(p, block == kBlocksBetween, is_last);
  }

 private:
  static constexpr int64_t kBlocksBetween = 8;

  template <typename T>
  [[gnu::noinline]] void Update(const PanelProduct& p, bool is_first, bool is_last) const {
    for (int64_t i = 0; i < p.num_rows; ++i) {
      for (int64_t j = 0; j < p.columns; ++j) {
        char* element = p.c + i * p.c_row + j * p.c_column;
        T& partial = *reinterpret_cast<T*>(element);
        T& total = *reinterpret_cast<T*>(totals_ + (element - result_));
        if (is_first) total = 0;
        is_last ? void(partial += total) : Compensate(total, partial);
      }
    }
  }

  Type type_;
  const char* result_;
  char* totals_;
};

// Describes up to `depth` terms of each row from term `k` on, in runs of at most `run_length`.
template <typename Left>
void CutIntoPieces(const Left& a, int64_t k, int64_t depth, int64_t run_length, Piece* pieces,
                   PanelProduct& p) {
  p.pieces = pieces;
  p.num_pieces = p.depth = 0;
  for (int64_t in_run = 0; p.depth < depth && p.num_pieces < kMaxPieces;) {
    Piece piece = a.PieceAt(k + p.depth);
    piece.length = std::min(piece.length, depth - p.depth);
    if (piece.length > run_length) piece.length = EvenBlock(piece.length, run_length);
    piece.starts_run = in_run + piece.length > run_length;
    in_run = piece.length + (piece.starts_run ? 0 : in_run);
    p.depth += piece.length;
    pieces[p.num_pieces++] = piece;
  }
}

// Computes `rows` by `panels` of C. `Left` has `data`, `step` and `is_vector`. It writes where its
// rows start with Rows(first, count, offsets), and PieceAt(k) is the longest piece from term k on.
template <typename Left>
void MultiplyBlocks(const Loops& loops, Type type, const Tiling& tiling, const Epilogue& epilogue,
                    const LongSums& long_sums, const Left& a, const Matrix& b, const Matrix& c,
                    int64_t n, int64_t k, Range rows, Range panels) {
  const int64_t width = WidthOf(type), lanes = loops.panel_bytes / width;
  const int64_t block_rows = EvenBlock(rows.end - rows.begin, std::min(tiling.rows, kMaxBlockRows));
  const int64_t block_depth =
      EvenBlock(k, tiling.is_packed ? tiling.depth
                                    : std::min(tiling.depth, kMaxPanelBytes / loops.panel_bytes));
  const bool is_exact = type == Type::kS32 || type == Type::kS16Pairs;
  const int64_t run_length = is_exact || a.is_vector ? block_depth : RunLength(n);
  alignas(64) char packed[kMaxPanelBytes];
  alignas(64) char earlier_runs[kMaxTileBytes];
  int64_t offsets[kMaxBlockRows];
  Piece pieces[kMaxPieces];
  PanelProduct p{};
  p.a = a.data;
  p.rows = offsets;
  p.a_step = a.step;
  p.panel = p.next_panel = packed;
  p.c_row = c.row;
  p.c_column = c.column;
  p.earlier_runs = earlier_runs;
  p.is_vector = a.is_vector;
  for (int64_t m0 = rows.begin; m0 < rows.end; m0 += block_rows) {
    p.num_rows = std::min(block_rows, rows.end - m0);
    a.Rows(m0, p.num_rows, offsets);
    int64_t k0 = 0, block = 0;
    do {
      CutIntoPieces(a, k0, std::min(block_depth, k - k0), run_length, pieces, p);
      const bool is_last = k0 + p.depth == k;
      p.add = k0 > 0;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        p.columns = std::min(lanes, n - panel * lanes);
        p.c = const_cast<char*>(c.data) + m0 * c.row + panel * lanes * c.column;
        p.epilogue = is_last ? Shifted(epilogue, panel * lanes) : Epilogue{};
        if (tiling.is_packed) {
          p.panel = b.data + (panel * k + k0) * loops.panel_bytes;
          const bool wraps = panel + 1 == panels.end && !is_last;
          p.next_panel = b.data + (wraps ? panels.begin * k + k0 + p.depth : (panel + 1) * k + k0) *
                                      loops.panel_bytes;
        } else {
          loops.pack[width / 8](b.data + k0 * b.row + panel * lanes * b.column, b.row, b.column,
                                p.depth, p.columns, packed);
        }
        long_sums.BeforeBlock(p, block, is_last);
        loops.multiply[static_cast<int>(type)](p);
      }
      ++block;
    } while ((k0 += p.depth) < k);
  }
}

}  // namespace rules_jax::native
