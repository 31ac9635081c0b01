#include "cc_consumer/native/kernels/lanes.h"

#include <string.h>

#include "cc_consumer/native/kernels/parallel_for.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

// From [rows, columns] to [columns, rows]. The steps are from one row to the next, in bytes.
template <int64_t kWidth>
void Transpose(const char* from, int64_t from_step, char* to, int64_t to_step, int64_t rows,
               int64_t columns) {
  if (kWidth == 4 && rows >= 4 && columns >= 4) {
    // The last block of each axis overlaps the one before.
    for (int64_t next_row = 0; next_row < rows; next_row += 4) {
      for (int64_t next_column = 0; next_column < columns; next_column += 4) {
        const int64_t i = std::min(next_row, rows - 4), j = std::min(next_column, columns - 4);
        Transpose4x4(from + i * from_step + j * 4, from_step, to + j * to_step + i * 4, to_step);
      }
    }
    return;
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j)
      memcpy(to + j * to_step + i * kWidth, from + i * from_step + j * kWidth, kWidth);
  }
}

// Between the tile and `count` of the batch, from `first` on.
template <bool kIntoTile>
void Move(const BatchedArray& array, const LaneSizes& sizes, int64_t first, int64_t count,
          char* tile) {
  const int64_t width = array.width, row = array.inner * width, vector = sizes.tile_lanes * width;
  const auto transpose = width == 4   ? Transpose<4>
                         : width == 8 ? Transpose<8>
                         : width == 1 ? Transpose<1>
                                      : Transpose<2>;
  for (int64_t outer = 0; outer < array.outer; ++outer) {
    char* const rows = array.data + (outer * sizes.batch + first) * row;
    char* const vectors = tile + array.offset + outer * array.inner * vector;
    if (array.inner == 1) {
      memcpy(kIntoTile ? vectors : rows, kIntoTile ? rows : vectors, count * width);
    } else if (kIntoTile) {
      transpose(rows, row, vectors, vector, count, array.inner);
    } else {
      transpose(vectors, vector, rows, row, array.inner, count);
    }
  }
}

}  // namespace

void RunInLanes(const Threads& threads, bool (*code)(void* const* buffers), const LaneSizes& sizes,
                const BatchedArray* arrays, int num_operands, int num_results, void* guards_held,
                void* workspace) {
  const BatchedArray* const results = arrays + num_operands;
  bool have_held = true;
  const auto run = [&](int64_t begin, int64_t end, float* part) {
    void* const buffers[] = {part};
    char* const tile = reinterpret_cast<char*>(part);
    for (const BatchedArray* array = arrays; array < results; ++array) {
      if (!array->is_batched)
        memcpy(tile + array->offset, array->data, array->inner * array->width);
    }
    for (int64_t group = begin; group < end; ++group) {
      // The last group overlaps the one before, so that every lane has numbers. It stores only
      // its own.
      const int64_t own = group * sizes.lanes, first = std::min(own, sizes.batch - sizes.lanes);
      for (const BatchedArray* array = arrays; array < results; ++array) {
        if (array->is_batched) Move<true>(*array, sizes, first, sizes.lanes, tile);
      }
      if (!code(buffers)) return __atomic_store_n(&have_held, false, __ATOMIC_RELAXED);
      for (const BatchedArray* array = results; array < results + num_results; ++array) {
        const int64_t repeated = own - first;
        Move<false>(*array, sizes, own, sizes.lanes - repeated, tile + repeated * array->width);
      }
    }
  };
  ParallelForWithWorkspace(threads, (sizes.batch + sizes.lanes - 1) / sizes.lanes,
                           sizes.nanoseconds, workspace, sizes.tile_bytes / sizeof(float), run);
  if (guards_held) *static_cast<uint8_t*>(guards_held) = have_held;
}

}  // namespace rules_jax::native
