// Matrix products. They work in a few pages of stack, where Eigen would allocate.
#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/parallel_for.h"
#include "cc_consumer/native/kernels/scalars.h"

namespace rules_jax::native {
namespace {

// Threads share a right side of this size at no cost, since it stays in each one's cache.
constexpr int64_t kSmallMatrixBytes = 256 << 10;

struct DenseLeft {
  void Rows(int64_t first, int64_t count, int64_t* offsets) const {
    for (int64_t i = 0; i < count; ++i) offsets[i] = (first + i) * row;
  }
  Piece PieceAt(int64_t k) const { return {k * step, INT64_MAX, false}; }
  const char* data;
  int64_t row, step;
  bool is_vector;
};

template <typename T>
void MultiplyPlainly(const Product& p, const T* a, const T* b, T* c) {
  for (int64_t batch = 0; batch < p.batch;
       ++batch, a += p.a.batch, b += p.b.batch, c += p.c.batch) {
    for (int64_t i = 0; i < p.m; ++i) {
      for (int64_t j = 0; j < p.n; ++j) {
        c[i * p.c.row + j * p.c.column] = PairwiseSum(0, p.k, [&](int64_t k) {
          return Multiply(a[i * p.a.row + k * p.a.column], b[k * p.b.row + j * p.b.column]);
        });
      }
    }
  }
}

}  // namespace

void Dot(const Threads& threads, const Loops& loops, Type type, const Product& p,
         const Tiling& tiling, const Epilogue& epilogue, const void* a, const void* b, void* c,
         void* totals) {
  if (type == Type::kC64 || type == Type::kC128) {
    return WithInexactType(type, [&](auto zero) {
      using T = decltype(zero);
      MultiplyPlainly(p, static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(c));
    });
  }
  const int64_t width = WidthOf(type),
                panels = (p.n * width + loops.panel_bytes - 1) / loops.panel_bytes;
  const auto matrix = [&](const void* data, const Strides& strides, int64_t batch) {
    return Matrix{static_cast<const char*>(data) + batch * strides.batch * width,
                  strides.row * width, strides.column * width};
  };
  const auto multiply = [&](Range batches, Range rows, Range columns) {
    for (int64_t i = batches.begin; i < batches.end; ++i) {
      const Matrix left = matrix(a, p.a, i);
      const Matrix right = matrix(
          b, tiling.is_packed ? Strides{panels * p.k * loops.panel_bytes / width, 0, 0} : p.b, i);
      MultiplyBlocks(loops, type, tiling, epilogue, {type, c, totals},
                     DenseLeft{left.data, left.row, left.column, p.m == 1}, right,
                     matrix(c, p.c, i), p.n, p.k, rows, columns);
    }
  };
  const bool by_columns = panels >= threads.count &&
                          (p.n * p.k * width > kSmallMatrixBytes || p.m < 12 * threads.count);
  const int axis = p.batch >= 4 * threads.count || p.batch % threads.count == 0 ? 0
                   : by_columns                                                 ? 2
                                                                                : 1;
  const Range whole[] = {{0, p.batch}, {0, p.m}, {0, panels}};
  InRanges(threads, whole[axis].end, p.batch * 1.0 * p.m * p.n * p.k / 50,
           [&](int64_t begin, int64_t end) {
             Range part[] = {whole[0], whole[1], whole[2]};
             part[axis] = {begin, end};
             multiply(part[0], part[1], part[2]);
           });
}

void PairBytes(const Loops& loops, bool is_signed, bool along_rows, int64_t rows, int64_t columns,
               const void* from, void* to) {
  const char* bytes = static_cast<const char*>(from);
  auto* pairs = static_cast<int16_t*>(to);
  // An odd one out is paired with zero.
  for (int64_t row = 0; along_rows && row < rows; ++row, pairs += columns + columns % 2) {
    loops.pair_bytes[is_signed](bytes + row * columns, nullptr, columns,
                                reinterpret_cast<char*>(pairs));
    if (columns % 2) pairs[columns] = 0;
  }
  for (int64_t row = 0; !along_rows && row < rows; row += 2, pairs += 2 * columns) {
    const char* first = bytes + row * columns;
    loops.pair_bytes[is_signed](first, row + 1 < rows ? first + columns : first, columns,
                                reinterpret_cast<char*>(pairs));
    for (int64_t i = 0; row + 1 == rows && i < columns; ++i) pairs[2 * i + 1] = 0;
  }
}

}  // namespace rules_jax::native
