// A matmul works in a few pages of stack, where Eigen would allocate.
#include "cc_consumer/native/kernels/matmul.h"

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

// Threads share a right side of this size at no cost, since it stays in each one's cache.
constexpr int64_t kSmallMatrixBytes = 256 << 10;

struct DenseLeft {
  void Rows(int64_t first, int64_t count, int64_t* offsets) const {
    for (int64_t i = 0; i < count; ++i) offsets[i] = (first + i) * row;
  }
  ContiguousRun RunAt(int64_t k) const { return {k * step, INT64_MAX, false}; }
  const char* data;
  int64_t row, step;
  bool is_matvec;
};

}  // namespace

void Matmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
            const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
            void* totals) {
  const int64_t width = gemm.element_bytes,
                panels = (shape.n * width + gemm.panel_bytes - 1) / gemm.panel_bytes;
  const auto matrix = [&](const void* data, const Strides& strides, int64_t batch) {
    return Matrix{static_cast<const char*>(data) + batch * strides.batch * width,
                  strides.row * width, strides.column * width};
  };
  const bool is_unpacked_matvec = gemm.multiply_unpacked && !tiling.is_packed && !totals &&
                                  shape.m == 1 && shape.k > 0 && shape.a.column == 1 &&
                                  shape.c.column == 1 && (shape.b.row == 1 || shape.b.column == 1);
  const auto multiply = [&](Range batches, Range rows, Range columns) {
    for (int64_t i = batches.begin; i < batches.end; ++i) {
      const Matrix left = matrix(a, shape.a, i);
      const Matrix right = matrix(
          b,
          tiling.is_packed ? Strides{panels * shape.k * gemm.panel_bytes / width, 0, 0} : shape.b,
          i);
      if (is_unpacked_matvec) {
        const int64_t lanes = gemm.panel_bytes / width, first = columns.begin * lanes;
        gemm.multiply_unpacked({left.data, right.data + first * right.column, right.row,
                                right.column, shape.k,
                                std::min(columns.end * lanes, shape.n) - first,
                                static_cast<char*>(c) + (i * shape.c.batch + first) * width,
                                FromColumn(epilogue, first)});
        continue;
      }
      MultiplyBlocks(gemm, tiling, epilogue, {gemm.update_totals, c, totals},
                     DenseLeft{left.data, left.row, left.column, shape.m == 1}, right,
                     matrix(c, shape.c, i), shape.n, shape.k, rows, columns);
    }
  };
  const bool by_columns =
      panels >= threads.count &&
      (shape.n * shape.k * width > kSmallMatrixBytes || shape.m < 12 * threads.count);
  const int axis = shape.batch >= 4 * threads.count || shape.batch % threads.count == 0 ? 0
                   : by_columns                                                         ? 2
                                                                                        : 1;
  const Range whole[] = {{0, shape.batch}, {0, shape.m}, {0, panels}};
  ParallelFor(threads, whole[axis].end, shape.batch * 1.0 * shape.m * shape.n * shape.k / 50,
              [&](int64_t begin, int64_t end) {
                Range part[] = {whole[0], whole[1], whole[2]};
                part[axis] = {begin, end};
                multiply(part[0], part[1], part[2]);
              });
}

}  // namespace rules_jax::native
