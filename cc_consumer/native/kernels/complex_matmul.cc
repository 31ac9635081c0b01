// A complex matmul is a real one with twice the terms and twice the columns. The real part of an
// element on the left multiplies (re, im) on the right, and its imaginary part (-im, re).
#include <string.h>

#include <type_traits>

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

// The order of the real terms. A chunk has the real parts of its elements, and then their imaginary
// parts, so that each part is evenly spaced whatever the strides.
struct RealTerms {
  struct Term {
    int64_t k;
    bool is_imaginary;
    int64_t left_in_part;
  };

  Term At(int64_t index) const {
    if (chunk == 1) return {index >> 1, static_cast<bool>(index & 1), 1};
    const int64_t start = index / (2 * chunk) * chunk, length = std::min(chunk, k - start);
    const bool is_imaginary = index - 2 * start >= length;
    const int64_t within = index - 2 * start - (is_imaginary ? length : 0);
    return {start + within, is_imaginary, length - within};
  }

  int64_t k, chunk;
};

struct ComplexLeft : DenseLeft {
  ContiguousRun RunAt(int64_t index) const {
    if (terms.chunk == 1) return DenseLeft::RunAt(index);
    const RealTerms::Term term = terms.At(index);
    return {term.k * step + term.is_imaginary * part_bytes, term.left_in_part, false};
  }
  RealTerms terms;
  int64_t part_bytes;
};

template <typename T>
struct ComplexRight {
  const char* panels() const { return nullptr; }

  void Pack(const GemmMicrokernel& gemm, int64_t first, int64_t depth, int64_t column,
            int64_t columns, char* panel) const {
    const int64_t lanes = gemm.panel_bytes / sizeof(T), step = 2 * strides.column;
    const T a_sign = options.conjugate_a ? -1 : 1, b_sign = options.conjugate_b ? -1 : 1;
    if (columns < lanes) memset(panel, 0, depth * gemm.panel_bytes);
    const auto pack = [&](int64_t stride, auto count) {
      RealTerms::Term term{};
      for (int64_t index = 0; index < depth; ++index, ++term.k, --term.left_in_part) {
        if (!term.left_in_part) term = terms.At(first + index);
        const T* __restrict from = data + 2 * term.k * strides.row + column / 2 * step;
        T* __restrict to = reinterpret_cast<T*>(panel) + index * lanes;
        if (term.is_imaginary) {
          for (int j = 0; j < count; ++j)
            to[2 * j] = -a_sign * b_sign * from[j * stride + 1],
                   to[2 * j + 1] = a_sign * from[j * stride];
        } else {
          for (int j = 0; j < count; ++j)
            to[2 * j] = from[j * stride], to[2 * j + 1] = b_sign * from[j * stride + 1];
        }
      }
    };
    // The compiler makes whole vectors of the most common case.
    constexpr std::integral_constant<int, kAlignment / sizeof(T) / 2> kWidest;
    step == 2 && columns == 2 * kWidest ? pack(2, kWidest)
                                        : pack(step, static_cast<int>(columns / 2));
  }

  const T* data;
  Strides strides;
  RealTerms terms;
  ComplexOptions options;
};

// The rows of the result are contiguous.
template <typename T>
void MultiplyAs(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
                ComplexOptions options, const T* a, const T* b, T* c, const LongSums& long_sums) {
  constexpr int64_t kWidth = sizeof(T);
  constexpr Tiling kTiling{kMaxBlockRows, 256, false};
  const bool is_contiguous = shape.a.column == 1;
  const RealTerms terms{shape.k, is_contiguous ? 1 : 16};
  const ComplexLeft left{{reinterpret_cast<const char*>(a), 2 * kWidth * shape.a.row,
                          is_contiguous ? kWidth : 2 * kWidth * shape.a.column, false},
                         terms,
                         kWidth};
  const ComplexRight<T> right{b, shape.b, terms, options};
  const Destination to{{reinterpret_cast<char*>(c), 2 * kWidth * shape.c.row, kWidth},
                       {},
                       long_sums,
                       options.subtract};
  ParallelFor(threads, PanelCount(gemm, 2 * shape.n), (shape.m + 16.0) * shape.n * shape.k / 12,
              [&](int64_t begin, int64_t end) {
                MultiplyBlocks(gemm, kTiling, left, right, to, 2 * shape.n, 2 * shape.k,
                               {0, shape.m}, {begin, end});
              });
}

Strides Transposed(const Strides& strides) { return {strides.batch, strides.column, strides.row}; }

}  // namespace

void ComplexMatmul(const Threads& threads, const GemmMicrokernel& gemm, const MatmulShape& shape,
                   ComplexOptions options, const void* a, const void* b, void* c, void* totals) {
  // Packing costs more than multiplying, so a vector had better be the side that is packed.
  const bool has_dense_rows = shape.c.column == 1 || shape.n == 1;
  if (shape.n > 1 && (shape.m == 1 || (!has_dense_rows && shape.c.row == 1))) {
    return ComplexMatmul(threads, gemm,
                         {shape.batch, shape.n, shape.m, shape.k, Transposed(shape.b),
                          Transposed(shape.a), Transposed(shape.c)},
                         {options.conjugate_b, options.conjugate_a, options.subtract}, b, a, c,
                         totals);
  }
  MatmulShape part = shape;
  if (!has_dense_rows) part.n = 1;
  const auto run = [&](auto zero) {
    using T = decltype(zero);
    for (int64_t i = 0; i < shape.batch; ++i) {
      for (int64_t j = 0; j < shape.n; j += part.n) {
        MultiplyAs(threads, gemm, part, options, static_cast<const T*>(a) + 2 * i * shape.a.batch,
                   static_cast<const T*>(b) + 2 * (i * shape.b.batch + j * shape.b.column),
                   static_cast<T*>(c) + 2 * (i * shape.c.batch + j * shape.c.column),
                   {gemm.update_totals, c, totals});
      }
    }
  };
  gemm.element_bytes == sizeof(double) ? run(double()) : run(float());
}

}  // namespace rules_jax::native
