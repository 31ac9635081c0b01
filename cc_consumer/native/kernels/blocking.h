// Cuts a matmul into blocks that stay in the caches, and hands those to a microkernel.
#pragma once

#include <algorithm>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/matmul.h"
#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {

// These size the arrays on the stack. jax_to_ir/native/stack.py allows for the small ones.
#ifdef RJ_SMALL_STACK
constexpr int64_t kMaxBlockRows = 48, kMaxRuns = 64, kMaxPanelBytes = 2 << 10;
#else
constexpr int64_t kMaxBlockRows = 384, kMaxRuns = 64, kMaxPanelBytes = 32 << 10;
#endif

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

// A microkernel adds each block of a sum to the result, whose error would grow with the number of
// blocks. This moves the result into a compensated total every few blocks, and back before the
// last.
class LongSums {
 public:
  // `totals` is null, or has the layout of `result`.
  LongSums(UpdateTotals* update, const void* result, void* totals)
      : update_(update),
        result_(static_cast<const char*>(result)),
        totals_(static_cast<char*>(totals)) {}

  // `index` counts the blocks of one sum.
  void BeforeBlock(const Block& block, int64_t index, bool is_last) const {
    if (!totals_ || index < kBlocksBetween || (index % kBlocksBetween && !is_last)) return;
    if (index == kBlocksBetween && is_last) return;
    update_(block, totals_ + (block.c - result_), index == kBlocksBetween, is_last);
  }

 private:
  static constexpr int64_t kBlocksBetween = 8;

  UpdateTotals* update_;
  const char* result_;
  char* totals_;
};

// Describes up to `depth` terms of each row from term `k` on, for sums of at most `sum_length`
// terms.
template <typename Left>
void CutIntoRuns(const Left& a, int64_t k, int64_t depth, int64_t sum_length, ContiguousRun* runs,
                 Block& block) {
  block.runs = runs;
  block.num_runs = block.depth = 0;
  for (int64_t in_sum = 0; block.depth < depth && block.num_runs < kMaxRuns;) {
    ContiguousRun run = a.RunAt(k + block.depth);
    run.length = std::min(run.length, depth - block.depth);
    if (run.length > sum_length) run.length = EvenBlock(run.length, sum_length);
    run.starts_sum = in_sum + run.length > sum_length;
    in_sum = run.length + (run.starts_sum ? 0 : in_sum);
    block.depth += run.length;
    runs[block.num_runs++] = run;
  }
}

// The right side of MultiplyBlocks, in any of the forms that a Tiling can state.
struct RightSide {
  // Null unless it is in panels already.
  const char* panels() const { return tiling.is_packed && !tiling.narrow ? matrix.data : nullptr; }

  // Writes `depth` terms from `k` on, of the panel that starts at `column`.
  void Pack(const GemmMicrokernel& gemm, int64_t k, int64_t depth, int64_t column, int64_t columns,
            char* panel) const {
    if (tiling.narrow) return tiling.narrow->widen(*tiling.narrow_panels, k, depth, column, panel);
    gemm.pack(matrix.data + k * matrix.row + column * matrix.column, matrix.row, matrix.column,
              depth, columns, panel);
  }

  const Tiling& tiling;
  Matrix matrix;
};

// Where the sums go.
struct Destination {
  Matrix c;
  Epilogue epilogue;
  LongSums long_sums;
  bool subtract;  // From what `c` holds.
};

// Computes `rows` by `panels` of C. `Left` has `data`, `step` and `is_matvec`. It writes where its
// rows start with Rows(first, count, offsets), and RunAt(k) is the longest run from term k on.
// `Right` has the methods of RightSide.
template <typename Left, typename Right>
void MultiplyBlocks(const GemmMicrokernel& gemm, const Tiling& tiling, const Left& a,
                    const Right& b, const Destination& to, int64_t n, int64_t k, Range rows,
                    Range panels) {
  const int64_t lanes = gemm.panel_bytes / gemm.element_bytes;
  const int64_t block_rows = EvenBlock(rows.end - rows.begin, std::min(tiling.rows, kMaxBlockRows));
  // The depth decides the order of the sums, so it must not depend on the width of a tile.
  const int64_t block_depth = EvenBlock(
      k, b.panels() ? tiling.depth : std::min(tiling.depth, kMaxPanelBytes / 2 / gemm.panel_bytes));
  const int64_t at_once =
      b.panels()
          ? gemm.tile_panels
          : std::min(gemm.tile_panels,
                     kMaxPanelBytes / (std::clamp<int64_t>(k, 1, block_depth) * gemm.panel_bytes));
  const bool is_exact = !gemm.update_totals;
  const int64_t sum_length = is_exact || a.is_matvec ? block_depth : RunLength(n);
  alignas(kAlignment) char packed[kMaxPanelBytes];
  alignas(kAlignment) char earlier_sums[kMaxTileBytes];
  int64_t offsets[kMaxBlockRows];
  ContiguousRun runs[kMaxRuns];
  Block block{};
  block.a = a.data;
  block.rows = offsets;
  block.a_step = a.step;
  block.panel = block.next_panel = packed;
  block.c_row = to.c.row;
  block.c_column = to.c.column;
  block.c_panel = lanes * to.c.column;
  block.subtract = to.subtract;
  block.earlier_sums = earlier_sums;
  block.is_matvec = a.is_matvec;
  block.is_large = n * k * gemm.element_bytes > kCachedBytes;
  for (int64_t m0 = rows.begin; m0 < rows.end; m0 += block_rows) {
    block.num_rows = std::min(block_rows, rows.end - m0);
    a.Rows(m0, block.num_rows, offsets);
    int64_t k0 = 0, index = 0;
    do {
      CutIntoRuns(a, k0, std::min(block_depth, k - k0), sum_length, runs, block);
      const bool is_last = k0 + block.depth == k;
      block.accumulate = k0 > 0 || to.subtract;
      block.panel_step = (b.panels() ? k : block.depth) * gemm.panel_bytes;
      for (int64_t panel = panels.begin, count; panel < panels.end; panel += count) {
        // A tile of one panel could not keep the multipliers busy, so the last two share evenly.
        const int64_t left = panels.end - panel, column = panel * lanes;
        count = left <= at_once ? left : std::min(at_once, (left + 1) / 2);
        block.columns = std::min(count * lanes, n - column);
        block.c = const_cast<char*>(to.c.data) + m0 * to.c.row + column * to.c.column;
        block.epilogue = is_last ? MovedBy(to.epilogue, m0, column) : Epilogue{};
        if (b.panels()) {
          block.panel = b.panels() + (panel * k + k0) * gemm.panel_bytes;
          const bool wraps = panel + count == panels.end && !is_last;
          block.next_panel = b.panels() + (wraps ? panels.begin * k + k0 + block.depth
                                                 : (panel + count) * k + k0) *
                                              gemm.panel_bytes;
        }
        for (int64_t i = 0; !b.panels() && i < count; ++i) {
          b.Pack(gemm, k0, block.depth, column + i * lanes,
                 std::min(lanes, block.columns - i * lanes), packed + i * block.panel_step);
        }
        to.long_sums.BeforeBlock(block, index, is_last);
        gemm.multiply(block);
      }
      ++index;
    } while ((k0 += block.depth) < k);
  }
}

// The left side of MultiplyBlocks for a plain matrix.
struct DenseLeft {
  void Rows(int64_t first, int64_t count, int64_t* offsets) const {
    for (int64_t i = 0; i < count; ++i) offsets[i] = (first + i) * row;
  }
  ContiguousRun RunAt(int64_t k) const { return {k * step, INT64_MAX, false}; }
  const char* data;
  int64_t row, step;
  bool is_matvec;
};

inline int64_t PanelCount(const GemmMicrokernel& gemm, int64_t columns) {
  return (columns * gemm.element_bytes + gemm.panel_bytes - 1) / gemm.panel_bytes;
}

}  // namespace rules_jax::native
