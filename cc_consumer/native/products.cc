// Matrix products and convolutions. They work in a few pages of stack, where Eigen would allocate.
#include <algorithm>
#include <type_traits>

#include "cc_consumer/native/types.h"

namespace rules_jax::native {
namespace {

constexpr int64_t kDepth = 256;     // A panel of B, this deep, stays in the first-level cache.
constexpr int64_t kRowBlock = 192;  // A block of A, this tall, stays in the second.
constexpr int kTileRows = 6;

// Adds, to `rows` by `columns` of C, the product of rows of A and a packed panel two vectors wide.
template <typename T, typename Vector>
[[gnu::always_inline]] inline void Tile(const Product& p, const T* a, const Vector* panel, T* c,
                                        int64_t rows, int64_t columns, int64_t depth, bool add) {
  constexpr int64_t kLanes = sizeof(Vector) / sizeof(T);
  Vector sums[kTileRows][2] = {};
  const T* row[kTileRows];
#pragma GCC unroll 6
  for (int i = 0; i < kTileRows; ++i) row[i] = a + std::min<int64_t>(i, rows - 1) * p.a.row;
  for (int64_t k = 0, at = 0; k < depth; ++k, at += p.a.column) {
    const Vector left = panel[2 * k], right = panel[2 * k + 1];
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
      sums[i][0] += row[i][at] * left;
      sums[i][1] += row[i][at] * right;
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kTileRows; ++i) {
    if (i >= rows) break;
    T* to = c + i * p.c.row;
    Vector line[2] = {sums[i][0], sums[i][1]};
    if (columns == 2 * kLanes && p.c.column == 1) {
      for (int half = 0; half < 2; ++half) {
        Vector before = {};
        if (add) memcpy(&before, to + half * kLanes, sizeof before);
        before += line[half];
        memcpy(to + half * kLanes, &before, sizeof before);
      }
    } else {
      for (int64_t j = 0; j < columns; ++j) {
        to[j * p.c.column] = (add ? to[j * p.c.column] : 0) + line[j / kLanes][j % kLanes];
      }
    }
  }
}

template <typename T, int kBytes>
[[gnu::always_inline]] inline void Blocked(const Product& p, const T* a, const T* b, T* c,
                                           bool add) {
  typedef T Vector __attribute__((vector_size(kBytes), may_alias));
  constexpr int64_t kWidth = 2 * kBytes / sizeof(T);
  alignas(64) T panel[kDepth * kWidth];
  for (int64_t k0 = 0; k0 < std::max<int64_t>(p.k, 1); k0 += kDepth) {
    const int64_t depth = std::min(kDepth, p.k - k0);
    for (int64_t m0 = 0; m0 < p.m; m0 += kRowBlock) {
      for (int64_t n0 = 0; n0 < p.n; n0 += kWidth) {
        const int64_t columns = std::min(kWidth, p.n - n0);
        for (int64_t k = 0; k < depth; ++k) {
          const T* from = b + (k0 + k) * p.b.row + n0 * p.b.column;
          if (columns == kWidth && p.b.column == 1) {
            memcpy(panel + k * kWidth, from, sizeof(T) * kWidth);
            continue;
          }
          for (int64_t j = 0; j < kWidth; ++j)
            panel[k * kWidth + j] = j < columns ? from[j * p.b.column] : 0;
        }
        for (int64_t i = m0; i < std::min(m0 + kRowBlock, p.m); i += kTileRows) {
          Tile(p, a + i * p.a.row + k0 * p.a.column, reinterpret_cast<const Vector*>(panel),
               c + i * p.c.row + n0 * p.c.column, p.m - i, columns, depth, add || k0);
        }
      }
    }
  }
}

template <typename T>
[[gnu::target("avx512f,avx512dq,fma")]] void MultiplyV4(const Product& p, const T* a, const T* b,
                                                        T* c, bool add) {
  Blocked<T, 64>(p, a, b, c, add);
}

template <typename T>
[[gnu::target("avx2,fma")]] void MultiplyV3(const Product& p, const T* a, const T* b, T* c,
                                            bool add) {
  Blocked<T, 32>(p, a, b, c, add);
}

// One matrix of the batch. With `add`, the product is added to C.
template <typename T>
void Multiply(Cpu cpu, const Product& p, const T* a, const T* b, T* c, bool add) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (cpu == Cpu::kV4) return MultiplyV4(p, a, b, c, add);
    if (cpu == Cpu::kV3) return MultiplyV3(p, a, b, c, add);
    Blocked<T, 16>(p, a, b, c, add);
  } else {
    for (int64_t i = 0; i < p.m; ++i) {
      for (int64_t j = 0; j < p.n; ++j) {
        T sum = add ? c[i * p.c.row + j * p.c.column] : T();
        for (int64_t k = 0; k < p.k; ++k) {
          sum += a[i * p.a.row + k * p.a.column] * b[k * p.b.row + j * p.b.column];
        }
        c[i * p.c.row + j * p.c.column] = sum;
      }
    }
  }
}

// The input pixel under one tap of the kernel for one output pixel, or -1 in the padding.
int64_t InputPixel(const Convolution& convolution, int64_t pixel, int64_t tap) {
  int64_t found = 0, stride = 1;
  for (int axis = 3; axis--;) {
    const Window& w = convolution.windows[axis];
    const int64_t at = pixel % w.output * w.stride + tap % w.size * w.dilation - w.padding;
    if (at < 0 || at % w.input_dilation || at / w.input_dilation >= w.input) return -1;
    found += at / w.input_dilation * stride;
    stride *= w.input;
    pixel /= w.output;
    tap /= w.size;
  }
  return pixel * stride + found;
}

}  // namespace

void Dot(Cpu cpu, Type type, const Product& p, const void* a, const void* b, void* c) {
  const auto run = [&](auto zero) {
    using T = decltype(zero);
    for (int64_t i = 0; i < p.batch; ++i) {
      Multiply(cpu, p, static_cast<const T*>(a) + i * p.a.batch,
               static_cast<const T*>(b) + i * p.b.batch, static_cast<T*>(c) + i * p.c.batch, false);
    }
  };
  // Unsigned, so that overflow wraps as in XLA.
  type == Type::kS32 ? run(uint32_t()) : WithInexactType(type, run);
}

// Gathers the patches of a few output pixels into rows, and multiplies those with the kernel.
void Convolve(Cpu cpu, const Convolution& convolution, const float* input, const float* kernel,
              float* output) {
  constexpr int64_t kPixels = 36;
  const auto& [batch, inputs, outputs, groups, w] = convolution;
  const int64_t channels = inputs / groups, filters = outputs / groups;
  const int64_t pixels = batch * w[0].output * w[1].output * w[2].output;
  const int64_t patch = w[0].size * w[1].size * w[2].size * channels;
  float rows[kPixels][kDepth];
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t first = 0; first < pixels; first += kPixels) {
      const int64_t count = std::min(kPixels, pixels - first);
      for (int64_t k0 = 0; k0 < std::max<int64_t>(patch, 1); k0 += kDepth) {
        const int64_t depth = std::min(kDepth, patch - k0);
        for (int64_t k = 0, run; k < depth; k += run) {
          const int64_t tap = (k0 + k) / channels, channel = (k0 + k) % channels;
          run = std::min(channels - channel, depth - k);
          for (int64_t i = 0; i < count; ++i) {
            const int64_t pixel = InputPixel(convolution, first + i, tap);
            if (pixel < 0) {
              std::fill_n(&rows[i][k], run, 0.0f);
            } else {
              std::copy_n(input + pixel * inputs + group * channels + channel, run, &rows[i][k]);
            }
          }
        }
        const Product product{
            1, count, filters, depth, {0, kDepth, 1}, {0, outputs, 1}, {0, outputs, 1}};
        Multiply(cpu, product, rows[0], kernel + k0 * outputs + group * filters,
                 output + first * outputs + group * filters, k0 > 0);
      }
    }
  }
}

}  // namespace rules_jax::native
