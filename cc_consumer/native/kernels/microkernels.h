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

// What one call of a microkernel computes: rows of the left side, times a few panels of the right.
struct Block {
  const char* a;
  const int64_t* rows;  // Where each starts in `a`.
  int64_t num_rows;
  const ContiguousRun* runs;
  int64_t num_runs;
  int64_t a_step;
  const char* panel;
  int64_t panel_step;  // From one panel to the next.
  int64_t depth;       // Of all the runs.
  char* c;
  int64_t c_row, c_column, columns;
  int64_t c_panel;  // From the results of one panel to those of the next, if `columns` fills them.
  bool accumulate;  // Adds to what `c` holds.
  bool subtract;    // With `accumulate`, it subtracts instead.
  const char* next_panel;  // To prefetch.
  Epilogue epilogue;
  char* earlier_sums;  // Of kMaxTileBytes, aligned to kAlignment.
  // The whole matmul has one row, in one run. That sums in another order, so `num_rows`, which
  // depends on the threads, cannot stand in for it.
  bool is_matvec;
  // The right side does not fit the second-level cache.
  bool is_large;
};

// What the second-level cache of most processors holds.
constexpr int64_t kCachedBytes = 512 << 10;

// The most that the sums of one tile may take. The GEMM microkernel checks that its own fit.
constexpr int64_t kMaxTileBytes = 1536;

// Moves a block's results into compensated totals, which have the layout of `c`. If `is_last`, it
// adds the totals back.
using UpdateTotals = void(const Block& block, char* totals, bool is_first, bool is_last);

// A contiguous vector times a matrix whose rows or columns are contiguous. `depth` is at least 1.
struct UnpackedMatvec {
  const char *a, *b;
  int64_t b_row, b_column, depth, columns;
  char* c;
  bool subtract;  // From what `c` holds.
};

// A small triangular system, whose right sides are the columns of a panel and are overwritten.
struct Substitution {
  const void* triangle;
  int64_t rows, down, across;  // These strides count elements.
  bool lower, unit_diagonal;
  char* panel;
};

struct GemmMicrokernel {
  int64_t element_bytes;
  int64_t panel_bytes;  // Of one row of a panel.
  int64_t tile_panels;  // The most that a block may have.
  void (*multiply)(const Block&);
  // Copies [depth, columns] into a panel, and fills the rest with zeros.
  void (*pack)(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns,
               char* panel);
  UpdateTotals* update_totals;                       // Null for integers, whose sums are exact.
  void (*multiply_unpacked)(const UnpackedMatvec&);  // Null for integers.
  void (*substitute)(const Substitution&);           // Null for integers.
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

// Panels of weights of under 32 bits. Each lane of a row is 32 bits that hold several terms, the
// first in the low bits. A weight stands for (weight - zero_point) * scale.
struct NarrowPanels {
  const char* data;
  int64_t k, n;
  // Each is null, or f32 panels of k / group_size rows. A group starts in a new row of the panels.
  const float *scales, *zero_points;
  int64_t group_size;
};

struct NarrowMicrokernel {
  // Writes `depth` terms from `k` on, of the panel that starts at `column`, as an f32 panel.
  void (*widen)(const NarrowPanels&, int64_t k, int64_t depth, int64_t column, char* panel);
  // Multiplies a contiguous vector by that panel, and writes its columns from `c` on.
  void (*multiply_vector)(const NarrowPanels&, const float* a, int64_t column, float* c);
};

// Neighbouring output pixels of a depthwise convolution, with all their channels.
struct DepthwiseTile {
  static constexpr int kPixels = 8;
  // For each row of the window, the (kPixels - 1) * stride + width pixels that the windows cover.
  const float* const* inputs;
  const float* kernel;
  float* output;
  int64_t height, width, stride, pixels, channels;
};

struct DepthwiseMicrokernel {
  void (*convolve)(const DepthwiseTile&);
};

// The transforms of Winograd's F(2x2, 3x3). In the transformed domain there are 16 matrices, which
// are `matrix_step` floats apart. Each transform takes at least a vector of channels.
struct WinogradMicrokernel {
  // Of 4 by 4 pixels.
  void (*transform_input)(const float* const* pixels, int64_t channels, float* to,
                          int64_t matrix_step);
  // Of `depth` rows of a packed panel, in which the taps are `tap_step` floats apart.
  void (*transform_kernel)(const float* panel, int64_t tap_step, int64_t depth, float* to,
                           int64_t matrix_step);
  // Writes those of 2 by 2 pixels that are not null. Says whether the results are finite.
  bool (*transform_output)(const float* from, int64_t matrix_step, int64_t channels,
                           float* const* pixels);
};

// A score that `where` leaves out of a softmax. No arithmetic gives it, since it is a signaling
// NaN. jax_to_ir/native/fusion/attention.py has the same.
constexpr uint32_t kMaskedScore = 0x7f800001;

// The softmax of several queries, as far as it has seen their keys. Each array has rows of `width`
// floats, with a column for each query.
struct RunningSoftmax {
  int64_t width, queries, value_depth;
  // One row each. `rescale` takes the sums from the previous maximum to the current one.
  float *maximum, *rescale, *is_all_masked;
  // A row for each feature of the values, and then one for the sum of the weights.
  float *totals, *rounded_off, *block_sums;
};

struct SoftmaxMicrokernel {
  // Of one row. `from` may be `to`.
  void (*softmax)(const float* from, float* to, int64_t length);
  // Turns panels of scores, with a row for each key, into weights, and sums those into the last of
  // `block_sums`.
  // With `may_skip`, it returns false and changes no sum if all the weights are zero.
  bool (*weigh)(const RunningSoftmax&, float* scores, int64_t keys, bool may_skip);
  // Adds `block_sums` to the totals.
  void (*accumulate)(const RunningSoftmax&);
  // Leaves the results in the totals.
  void (*normalize)(const RunningSoftmax&);
};

enum class KeyType { kF32, kBf16, kF16 };

// Keys or values, whose features are contiguous. `step` counts elements.
struct FeatureRows {
  const void* data;
  int64_t step, count, depth;
};

struct AttentionMicrokernel {
  // Writes 16-bit rows as dense f32 ones. `depth` is a multiple of 8.
  void (*widen)(KeyType type, const FeatureRows& rows, float* to);
  // The product of the query with each key. `depth` is a multiple of 8.
  void (*score)(const float* query, const FeatureRows& keys, float* scores);
  // Adds the weighted values to compensated totals. `depth` is a multiple of 16.
  void (*mix)(const float* weights, const FeatureRows& values, float* totals, float* rounded_off);
};

// Evenly spaced lines of complex numbers. These steps count elements.
struct FftLines {
  void* data;
  int64_t line_step, element_step;
};

struct FftMicrokernel {
  int64_t element_bytes;  // Of a complex number.
  // Transforms `count` lines, a vector of them at a time, and multiplies them by `scale`. `roots`
  // is exp(-2πik / length) for each k. `work` holds two vectors for each element of a line.
  void (*transform)(int64_t length, const void* roots, bool inverse, double scale,
                    const FftLines& from, const FftLines& to, int64_t count, void* work);
  // Multiplies `values` in place by `factors`, or by their conjugates.
  void (*multiply)(void* values, const void* factors, bool conjugate, int64_t count);
  // The transforms of the even and of the odd numbers of a real line are the two symmetric parts of
  // that of even + i odd. For each k between 0 and `length`, this makes the line's own transform of
  // that, or with `inverse` the reverse. `roots` is for twice the length. `from` may be `to`.
  void (*recombine)(const void* from, void* to, int64_t length, const void* roots, bool inverse);
};

struct ReduceMicrokernel {
  int64_t element_bytes;
  // Over the first axis of [length, inner]. Only a sum of products reads `second`.
  void (*reduce)(const void* first, const void* second, int64_t length, int64_t inner,
                 void* output);
};

// With many rows, it pays to take a panel's quads apart once, into pairs of 16 bits.
struct WidenedInt8 {
  GemmMicrokernel gemm;
  NarrowMicrokernel narrow;
};

// For one type of left side. An element of the right side is a *quad*: four neighbouring terms, as
// unsigned bytes. A signed right side is stored with 128 added.
struct Int8Microkernel {
  GemmMicrokernel gemm;
  // How many 32-bit words `gemm` reads from the left side for each quad.
  int64_t left_words;
  // Writes `k` bytes as those words, with zeros to fill the last quad. Returns their sum.
  uint32_t (*prepare_row)(const void* row, int64_t k, void* words);
  // Takes out the products with that 128. Its one operand is the sums of the rows.
  EpilogueFunction* remove_offset;
  // Null, or a faster one for processors that have AVX-512 VNNI.
  const Int8Microkernel* with_vnni;
  // Null if `gemm` multiplies whole quads.
  const WidenedInt8* widened;
};

// Declares one instruction set's microkernels, inside rules_jax::native. bazel/private/targets.bzl
// names the instruction sets.
#define RJ_DECLARE_MICROKERNELS(instruction_set)                                          \
  namespace instruction_set {                                                             \
  extern const GemmMicrokernelOf<float> kGemmF32;                                         \
  extern const GemmMicrokernelOf<double> kGemmF64;                                        \
  extern const GemmMicrokernelOf<uint32_t> kGemmS32;                                      \
  extern const NarrowMicrokernel kNarrowS8, kNarrowU8, kNarrowS4, kNarrowU4, kNarrowBf16; \
  extern const DepthwiseMicrokernel kSlidingDepthwiseF32;                                 \
  extern const WinogradMicrokernel kWinogradF32;                                          \
  extern const SoftmaxMicrokernel kSoftmaxF32;                                            \
  extern const AttentionMicrokernel kAttentionF32;                                        \
  extern const FftMicrokernel kFftF32, kFftF64;                                           \
  extern const Int8Microkernel kInt8S8, kInt8U8;                                          \
  extern const WindowMicrokernel kDepthwiseF32, kPoolSumF32, kPoolMaxF32, kPoolMinF32;    \
  extern const ReduceMicrokernel kSumF32, kSumOfProductsF32, kMaxF32, kMinF32;            \
  extern const ReduceMicrokernel kSumF64, kSumOfProductsF64;                              \
  }

}  // namespace rules_jax::native
