// What happens to the sums of a matmul or convolution while they are still in the first-level
// cache.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rules_jax::native {

// Elementwise work that jax_to_ir/native/objects/epilogues.py compiled. It updates a tile in
// place. `batch`, `row` and `column` say where the tile starts in the whole result.
using EpilogueFunction = void(const void* const* operands, void* tile, size_t row_bytes,
                              size_t batch, size_t row, size_t column, size_t rows, size_t columns);

// With all of its fields zero, it does nothing.
struct Epilogue {
  EpilogueFunction* function = nullptr;
  const void* const* operands = nullptr;
  // Where the part of the result that it is applied to starts.
  int64_t batch = 0, row = 0, column = 0;
};

static inline Epilogue MovedBy(Epilogue epilogue, int64_t rows, int64_t columns) {
  epilogue.row += rows;
  epilogue.column += columns;
  return epilogue;
}

// `tile` starts at `row` of that part.
static inline void ApplyEpilogue(const Epilogue& epilogue, void* tile, int64_t row_bytes,
                                 int64_t row, int64_t rows, int64_t columns) {
  if (!epilogue.function) return;
  epilogue.function(epilogue.operands, tile, row_bytes, epilogue.batch, epilogue.row + row,
                    epilogue.column, rows, columns);
}

}  // namespace rules_jax::native
