// The inner loops, which are compiled once for each level of x86-64. Offsets here count bytes.
#pragma once

#include "cc_consumer/native/runtime.h"

namespace rules_jax::native {

// Six rows of two vectors of the widest kind.
constexpr int64_t kMaxTileBytes = 6 * 2 * 64;

// Evenly spaced terms of each row of a product's left side. A convolution's rows have several.
struct Piece {
  int64_t offset, length;
  // A run of pieces is summed from zero and then added to the earlier runs, which rounds less.
  bool starts_run;
};

// Rows of the left side, times one panel of the right.
struct PanelProduct {
  const char* a;
  const int64_t* rows;  // Where each starts in `a`.
  int64_t num_rows;
  const Piece* pieces;
  int64_t num_pieces;
  int64_t a_step;
  const char* panel;
  int64_t depth;  // Of all the pieces.
  char* c;
  int64_t c_row, c_column, columns;
  bool add;
  const char* next_panel;  // To prefetch.
  Epilogue epilogue;
  char* earlier_runs;  // Room for the sums of one tile.
  // The whole product has one row, in one piece. That sums in another order, so `num_rows`, which
  // depends on the threads, cannot stand in for it.
  bool is_vector;
};

struct Loops {
  int64_t panel_bytes;                       // Of one row of a panel: two vectors.
  void (*multiply[4])(const PanelProduct&);  // By Type.
  // Copies [depth, columns] into a panel, and fills the rest with zeros. By width: 4 bytes, then 8.
  void (*pack[2])(const char* b, int64_t row, int64_t column, int64_t depth, int64_t columns,
                  char* panel);
  // Each of `columns` channels on its own: a piece is one tap, and `panel` has `c_row` for each.
  void (*multiply_channels)(const PanelProduct&);
  // By signedness. Interleaves two rows, or takes the pairs of one if `second` is null.
  void (*pair_bytes[2])(const char* first, const char* second, int64_t count, char* to);
  // By Reduction. Over the first axis of [length, inner].
  void (*reduce[4])(const float* first, const float* second, int64_t length, int64_t inner,
                    float* output);
  // The same for the two kinds of sum.
  void (*sum_doubles[2])(const double* first, const double* second, int64_t length, int64_t inner,
                         double* output);
  // By Reduction. As multiply_channels, without `panel`.
  void (*reduce_channels[4])(const PanelProduct&);
};

}  // namespace rules_jax::native
