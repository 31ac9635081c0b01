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

// Computes `rows` by `panels` of C. `Left` has `data`, `step` and `is_matvec`. It writes where its
// rows start with Rows(first, count, offsets), and RunAt(k) is the longest run from term k on.
template <typename Left>
void MultiplyBlocks(const GemmMicrokernel& gemm, const Tiling& tiling, const Epilogue& epilogue,
                    const LongSums& long_sums, const Left& a, const Matrix& b, const Matrix& c,
                    int64_t n, int64_t k, Range rows, Range panels) {
  const int64_t lanes = gemm.panel_bytes / gemm.element_bytes;
  const int64_t block_rows = EvenBlock(rows.end - rows.begin, std::min(tiling.rows, kMaxBlockRows));
  const int64_t block_depth =
      EvenBlock(k, tiling.is_packed ? tiling.depth
                                    : std::min(tiling.depth, kMaxPanelBytes / gemm.panel_bytes));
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
  block.c_row = c.row;
  block.c_column = c.column;
  block.earlier_sums = earlier_sums;
  block.is_matvec = a.is_matvec;
  for (int64_t m0 = rows.begin; m0 < rows.end; m0 += block_rows) {
    block.num_rows = std::min(block_rows, rows.end - m0);
    a.Rows(m0, block.num_rows, offsets);
    int64_t k0 = 0, index = 0;
    do {
      CutIntoRuns(a, k0, std::min(block_depth, k - k0), sum_length, runs, block);
      const bool is_last = k0 + block.depth == k;
      block.accumulate = k0 > 0;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        block.columns = std::min(lanes, n - panel * lanes);
        block.c = const_cast<char*>(c.data) + m0 * c.row + panel * lanes * c.column;
        block.epilogue = is_last ? FromColumn(epilogue, panel * lanes) : Epilogue{};
        if (tiling.is_packed) {
          block.panel = b.data + (panel * k + k0) * gemm.panel_bytes;
          const bool wraps = panel + 1 == panels.end && !is_last;
          block.next_panel =
              b.data + (wraps ? panels.begin * k + k0 + block.depth : (panel + 1) * k + k0) *
                           gemm.panel_bytes;
        } else {
          gemm.pack(b.data + k0 * b.row + panel * lanes * b.column, b.row, b.column, block.depth,
                    block.columns, packed);
        }
        long_sums.BeforeBlock(block, index, is_last);
        gemm.multiply(block);
      }
      ++index;
    } while ((k0 += block.depth) < k);
  }
}

}  // namespace rules_jax::native
