// The inner loops, which are compiled once for each instruction set. Each is an object file of its
// own, so a binary links only those that its generated source names. Offsets here count bytes.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/epilogue.h"

namespace rules_jax::native {

// Evenly spaced terms of each row of a matmul's left side. A convolution's rows have several.
struct ContiguousRun {
  int64_t offset, length;
  // The sum starts from zero again here, and is added to the earlier sums later, which rounds less.
  bool starts_sum;
};

// What one call of a microkernel computes: rows of the left side, times one panel of the right.
struct Block {
  const char* a;
  const int64_t* rows;  // Where each starts in `a`.
  int64_t num_rows;
  const ContiguousRun* runs;
  int64_t num_runs;
  int64_t a_step;
  const char* panel;
  int64_t depth;  // Of all the runs.
  char* c;
  int64_t c_row, c_column, columns;
  bool accumulate;         // Adds to what `c` holds.
  const char* next_panel;  // To prefetch.
  Epilogue epilogue;
  char* earlier_sums;  // Of kMaxTileBytes, aligned to kAlignment.
  // The whole matmul has one row, in one run. That sums in another order, so `num_rows`, which
  // depends on the threads, cannot stand in for it.
  bool is_matvec;
};

// The most that the sums of one tile may take. The GEMM microkernel checks that its own fit.
constexpr int64_t kMaxTileBytes = 768;

// Moves a block's results into compensated totals, which have the layout of `c`. If `is_last`, it
// adds the totals back.
using UpdateTotals = void(const Block& block, char* totals, bool is_first, bool is_last);

// A contiguous vector times a matrix whose rows or columns are contiguous. `depth` is at least 1.
struct UnpackedMatvec {
  const char *a, *b;
  int64_t b_row, b_column, depth, columns;
  char* c;
  Epilogue epilogue;
};

struct GemmMicrokernel {
  int64_t element_bytes;
  int64_t panel_bytes;  // Of one row of a panel.
  void (*multiply)(const Block&);
  // Copies [depth, columns] into a panel, and fills the rest with zeros.
  void (*pack)(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns,
               char* panel);
  UpdateTotals* update_totals;                       // Null for integers, whose sums are exact.
  void (*multiply_unpacked)(const UnpackedMatvec&);  // Null for integers.
};
template <typename T>
struct GemmMicrokernelOf : GemmMicrokernel {};

// Combines the taps of a window, for each of `columns` f32 channels on its own. A row of the block
// is a pixel and a run is one tap. For a convolution, `panel` has `c_row` bytes for each tap.
struct WindowMicrokernel {
  float padding_value;
  void (*combine)(const Block&);
  UpdateTotals* update_totals;  // Null unless it adds.
};

struct ReduceMicrokernel {
  int64_t element_bytes;
  // Over the first axis of [length, inner]. Only a sum of products reads `second`.
  void (*reduce)(const void* first, const void* second, int64_t length, int64_t inner,
                 void* output);
};

struct WidenMicrokernel {
  // Widens bytes to 16 bits. Interleaves two rows, or takes one alone if `second` is null.
  void (*widen)(const char* first, const char* second, int64_t count, int16_t* to);
};

// Declares one instruction set's microkernels, inside rules_jax::native. bazel/private/targets.bzl
// names the instruction sets. kGemmS16Pairs sums the products of both halves of 32-bit elements.
#define RJ_DECLARE_MICROKERNELS(instruction_set)                                       \
  namespace instruction_set {                                                          \
  extern const GemmMicrokernelOf<float> kGemmF32;                                      \
  extern const GemmMicrokernelOf<double> kGemmF64;                                     \
  extern const GemmMicrokernelOf<uint32_t> kGemmS32, kGemmS16Pairs;                    \
  extern const WidenMicrokernel kWidenS8, kWidenU8;                                    \
  extern const WindowMicrokernel kDepthwiseF32, kPoolSumF32, kPoolMaxF32, kPoolMinF32; \
  extern const ReduceMicrokernel kSumF32, kSumOfProductsF32, kMaxF32, kMinF32;         \
  extern const ReduceMicrokernel kSumF64, kSumOfProductsF64;                           \
  }

}  // namespace rules_jax::native
