// A matmul works in a few pages of stack, where Eigen would allocate.
#include "cc_consumer/native/kernels/matmul.h"

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

// Threads share a right side of this size at no cost, since it stays in each one's cache.
constexpr int64_t kSmallMatrixBytes = 256 << 10;

// Computes the columns of `panels` for a left side of one row, if the right side has a way that
// needs no f32 panels. Each of its elements is read once, so writing those could not pay.
bool MultiplyVector(const GemmMicrokernel& gemm, const MatmulShape& shape, const char* a,
                    const RightSide& b, const Destination& to, Range panels) {
  const int64_t lanes = gemm.panel_bytes / gemm.element_bytes, first = panels.begin * lanes,
                columns = std::min(panels.end * lanes, shape.n) - first;
  char* c = const_cast<char*>(to.c.data) + first * gemm.element_bytes;
  if (const NarrowMicrokernel* narrow = b.tiling.narrow) {
    for (int64_t column = 0; column < columns; column += lanes) {
      narrow->multiply_vector(*b.tiling.narrow_panels, reinterpret_cast<const float*>(a),
                              first + column, reinterpret_cast<float*>(c) + column);
    }
  } else if (!b.panels() && gemm.multiply_unpacked && (shape.b.row == 1 || shape.b.column == 1)) {
    gemm.multiply_unpacked({a, b.matrix.data + first * b.matrix.column, b.matrix.row,
                            b.matrix.column, shape.k, columns, c, to.subtract});
  } else {
    return false;
  }
  ApplyEpilogue(MovedBy(to.epilogue, 0, first), c, 0, 0, 1, columns);
  return true;
}

}  // namespace

void Matmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
            const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
            void* totals, bool subtract) {
  const int64_t width = gemm.element_bytes, panels = PanelCount(gemm, shape.n);
  const auto matrix = [&](const void* data, const Strides& strides, int64_t batch) {
    return Matrix{static_cast<const char*>(data) + batch * strides.batch * width,
                  strides.row * width, strides.column * width};
  };
  const Strides b_strides =
      tiling.is_packed ? Strides{panels * shape.k * gemm.panel_bytes / width, 0, 0} : shape.b;
  // A symbolic size can make an inner product of it, which jax.jit does not add in sequence.
  const bool is_contiguous_vector = shape.m == 1 && (shape.n > 1 || tiling.narrow) && shape.k > 0 &&
                                    shape.a.column == 1 && shape.c.column == 1 &&
                                    (!totals || tiling.narrow);
  const auto multiply = [&](Range batches, Range rows, Range columns) {
    for (int64_t i = batches.begin; i < batches.end; ++i) {
      const Matrix left = matrix(a, shape.a, i);
      const RightSide right{tiling, matrix(b, b_strides, i)};
      Epilogue of_batch = epilogue;
      of_batch.batch += i;
      const Destination to{
          matrix(c, shape.c, i), of_batch, {gemm.update_totals, c, totals}, subtract};
      if (is_contiguous_vector && MultiplyVector(gemm, shape, left.data, right, to, columns))
        continue;
      // One row reuses nothing, so it reads whole panels in the order of their memory.
      const bool streams = shape.m == 1 && right.panels() && shape.k > tiling.depth;
      const int64_t step = streams ? gemm.tile_panels : panels;
      for (int64_t first = columns.begin; first < columns.end; first += step) {
        MultiplyBlocks(gemm, tiling, DenseLeft{left.data, left.row, left.column, shape.m == 1},
                       right, to, shape.n, shape.k, rows,
                       {first, std::min(first + step, columns.end)});
      }
    }
  };
  const bool by_columns =
      panels >= threads.count &&
      (shape.n * shape.k * width > kSmallMatrixBytes || shape.m < 12 * threads.count);
  const int axis = shape.batch >= 4 * threads.count || shape.batch % threads.count == 0 ? 0
                   : by_columns                                                         ? 2
                                                                                        : 1;
  const Range whole[] = {{0, shape.batch}, {0, shape.m}, {0, panels}};
  // With few rows, reading the right side takes longer than multiplying.
  const double nanoseconds = shape.batch * (shape.m + 2.0) * shape.n * shape.k / 50;
  ParallelFor(threads, whole[axis].end, nanoseconds, [&](int64_t begin, int64_t end) {
    Range part[] = {whole[0], whole[1], whole[2]};
    part[axis] = {begin, end};
    multiply(part[0], part[1], part[2]);
  });
}

}  // namespace rules_jax::native
