#include "cc_consumer/native/kernels/strided_copy.h"

#include <string.h>

#include <algorithm>

#include "cc_consumer/native/arch/arch.h"
#include RJ_TRANSPOSE_H

namespace rules_jax::native {
namespace {

template <size_t kWidth>
char* CopyAxes(char* to, const char* from, const Axis* axes, int rank) {
  for (int64_t i = 0; i < axes->size; ++i, from += axes->source_stride * kWidth) {
    if (rank > 1) {
      to = CopyAxes<kWidth>(to, from, axes + 1, rank - 1);
    } else {
      memcpy(to, from, kWidth);
      to += kWidth;
    }
  }
  return to;
}

// Of four-byte elements, a line of the cache at a time. `rows` and `columns` are those of `to`.
void Transpose(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t rows,
               int64_t columns) {
  constexpr int64_t kTile = 16;
  const int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (int64_t top = 0; top < whole_rows; top += kTile) {
    for (int64_t left = 0; left < whole_columns; left += kTile) {
      for (int64_t i = top; i < std::min(top + kTile, whole_rows); i += 4) {
        for (int64_t j = left; j < std::min(left + kTile, whole_columns); j += 4)
          Transpose4x4(from + j * from_step + 4 * i, from_step, to + i * to_step + 4 * j, to_step);
      }
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j)
      memcpy(to + i * to_step + 4 * j, from + j * from_step + 4 * i, 4);
  }
}

int64_t DenseStep(const Axis* axis, const Axis* last) {
  return axis == last ? 4 : axis[1].size * DenseStep(axis + 1, last);
}

// Transposes the matrix of `rows` and `last` at each position of the other axes from `axis` on.
void TransposeAll(char* to, const char* from, const Axis* axis, const Axis* rows,
                  const Axis* last) {
  if (axis == rows) ++axis;
  if (axis == last)
    return Transpose(to, DenseStep(rows, last), from, 4 * last->source_stride, rows->size,
                     last->size);
  const int64_t step = DenseStep(axis, last);
  for (int64_t i = 0; i < axis->size; ++i)
    TransposeAll(to + i * step, from + 4 * i * axis->source_stride, axis + 1, rows, last);
}

}  // namespace

void StridedCopy(void* to, const void* from, size_t width, const Axis* axes, int rank) {
  const Axis* last = axes + rank - 1;
  const Axis* rows = std::find_if(
      axes, last, [](const Axis& axis) { return axis.source_stride == 1 && axis.size >= 4; });
  if (width == 4 && rows != last && last->size >= 4)
    return TransposeAll(static_cast<char*>(to), static_cast<const char*>(from), axes, rows, last);
  constexpr decltype(&CopyAxes<1>) kByWidth[] = {CopyAxes<1>, CopyAxes<2>, CopyAxes<4>, CopyAxes<8>,
                                                 CopyAxes<16>};
  kByWidth[__builtin_ctzl(width)](static_cast<char*>(to), static_cast<const char*>(from), axes,
                                  rank);
}

}  // namespace rules_jax::native
