// Stockham's FFT, on vectors that hold the same element of several lines. A complex number is two
// neighbouring lanes, and every root of unity is the same in all of them.
#pragma once

#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

// The largest prime factor of a length. jax_to_ir/native/plan/ffts.py pads the other lengths.
constexpr int kMaxRadix = 61;
constexpr int64_t kFftVectorBytes = kVectorBytes < 16 ? 16 : kVectorBytes;

template <typename T>
class Stockham {
 public:
  typedef T Lanes __attribute__((vector_size(kFftVectorBytes), may_alias));
  static constexpr int kReals = sizeof(Lanes) / sizeof(T), kLines = kReals / 2;

  static void Transform(int64_t length, const void* roots, bool inverse, double scale,
                        const FftLines& from, const FftLines& to, int64_t count, void* work) {
    // The inverse transform is the conjugate of the transform of the conjugate.
    const Lanes sign = Pair(1, inverse ? -1 : 1), factor = sign * static_cast<T>(scale);
    for (int64_t first = 0; first < count; first += kLines) {
      const int lines = count - first < kLines ? count - first : kLines;
      Lanes *x = static_cast<Lanes*>(work), *y = x + length;
      ForEachElement(from, first, lines, length, [&](int64_t i, char* at, int64_t step, int n) {
        x[i] = Gather(at, step, n) * sign;
      });
      for (int64_t stride = 1; stride < length;) {
        stride *= Pass(length / stride, stride, static_cast<const T*>(roots), x, y);
        Lanes* const written = y;
        y = x, x = written;
      }
      ForEachElement(to, first, lines, length, [&](int64_t i, char* at, int64_t step, int n) {
        Scatter(x[i] * factor, at, step, n);
      });
    }
  }

  static void MultiplyAll(void* values, const void* factors, bool conjugate, int64_t count) {
    const Lanes sign = Pair(1, conjugate ? -1 : 1);
    const auto multiply = [&](int64_t first, int n) {
      char* at = static_cast<char*>(values) + first * kComplex;
      const Lanes x = Gather(at, kComplex, n),
                  w = Gather(static_cast<const char*>(factors) + first * kComplex, kComplex, n);
      Scatter(Product(x, w * sign), at, kComplex, n);
    };
    int64_t first = 0;
    for (; first + kLines <= count; first += kLines) multiply(first, kLines);
    if (first < count) multiply(first, count - first);
  }

  static void Recombine(const void* from, void* to, int64_t length, const void* roots,
                        bool inverse) {
    const Lanes conjugate = Pair(1, -1), turn = Pair(1, inverse ? 1 : -1);
    const auto combine = [&](int64_t k, int n) {
      const int64_t front = k * kComplex, back = (length - k) * kComplex;
      const Lanes a = Gather(static_cast<const char*>(from) + front, kComplex, n) * T{0.5},
                  b = Gather(static_cast<const char*>(from) + back, -kComplex, n) * T{0.5} *
                      conjugate,
                  root = Gather(static_cast<const char*>(roots) + front, kComplex, n);
      const Lanes odd = Product(a - b, Swapped(root) * turn);
      Scatter((a + b) + odd, static_cast<char*>(to) + front, kComplex, n);
      Scatter(((a + b) - odd) * conjugate, static_cast<char*>(to) + back, -kComplex, n);
    };
    int64_t k = 1;
    for (; k + kLines <= length / 2 + 1; k += kLines) combine(k, kLines);
    if (k <= length / 2) combine(k, length / 2 + 1 - k);
  }

 private:
  static constexpr int64_t kComplex = 2 * sizeof(T);
  // Moving the parts of a complex float as one takes half the instructions.
  typedef double Words __attribute__((vector_size(kFftVectorBytes)));
  static constexpr int kWordsPerLine = kComplex / sizeof(double);

  static Lanes Pair(T real, T imaginary) {
    Lanes pair;
#pragma GCC unroll 16
    for (int i = 0; i < kReals; ++i) pair[i] = i % 2 ? imaginary : real;
    return pair;
  }

  [[gnu::always_inline]] static Lanes Swapped(Lanes x) {
    Lanes swapped = {};
#pragma GCC unroll 16
    for (int i = 0; i < kReals; ++i) swapped[i] = x[i ^ 1];
    return swapped;
  }

  [[gnu::always_inline]] static Lanes Product(Lanes x, Lanes w) {
    Lanes real = {}, imaginary = {};
#pragma GCC unroll 16
    for (int i = 0; i < kReals; ++i) real[i] = w[i & ~1], imaginary[i] = w[i | 1];
    return x * real + Swapped(x) * (imaginary * Pair(-1, 1));
  }

  [[gnu::always_inline]] static Lanes Gather(const char* at, int64_t step, int lines) {
    if (lines == kLines && step == kComplex) return Read<Lanes>(at);
    Words words;
#pragma GCC unroll 8
    for (int i = 0; i < kLines * kWordsPerLine; ++i) {
      const int line = i / kWordsPerLine;
      words[i] = Read<double>(at + (line < lines ? line : 0) * step + i % kWordsPerLine * 8);
    }
    return (Lanes)words;
  }

  [[gnu::always_inline]] static void Scatter(Lanes x, char* at, int64_t step, int lines) {
    if (lines == kLines && step == kComplex) return void(memcpy(at, &x, sizeof x));
#pragma GCC unroll 8
    for (int i = 0; i < kLines * kWordsPerLine; ++i) {
      const double word = ((Words)x)[i];
      const int line = i / kWordsPerLine;
      if (line < lines) memcpy(at + line * step + i % kWordsPerLine * 8, &word, 8);
    }
  }

  // It has a loop for each case, so that Gather and Scatter decide nothing inside them.
  template <typename Visit>
  [[gnu::always_inline]] static void ForEachElement(const FftLines& all, int64_t first, int lines,
                                                    int64_t length, const Visit& visit) {
    const int64_t step = all.line_step * kComplex, next = all.element_step * kComplex;
    char* at = static_cast<char*>(all.data) + first * step;
    if (lines == kLines && step == kComplex) {
      for (int64_t i = 0; i < length; ++i, at += next) visit(i, at, kComplex, kLines);
    } else if (lines == kLines) {
      for (int64_t i = 0; i < length; ++i, at += next) visit(i, at, step, kLines);
    } else {
      for (int64_t i = 0; i < length; ++i, at += next) visit(i, at, step, lines);
    }
  }

  struct Twiddle {
    Twiddle() = default;
    explicit Twiddle(const T* root) : real(root[0] - Lanes{}), imaginary(root[1] * Pair(-1, 1)) {}
    Lanes Times(Lanes x) const { return x * real + Swapped(x) * imaginary; }
    Lanes real, imaginary;
  };

  // Cuts each of `stride` interleaved transforms of `n` elements by a radix, which it returns.
  static int Pass(int64_t n, int64_t stride, const T* roots, const Lanes* x, Lanes* y) {
    int radix = n % 4 ? 2 : 4;
    while (n % radix) ++radix;
    const auto pass = radix == 4   ? Butterflies<4>
                      : radix == 2 ? Butterflies<2>
                      : radix == 3 ? Butterflies<3>
                      : radix == 5 ? Butterflies<5>
                      : radix == 7 ? Butterflies<7>
                                   : Butterflies<0>;
    pass(radix, n / radix, stride, roots, x, y);
    return radix;
  }

  // `kRadix` is 0 if only `any_radix` says it.
  template <int kRadix>
  static void Butterflies(int any_radix, int64_t parts, int64_t stride, const T* roots,
                          const Lanes* x, Lanes* y) {
    constexpr int kMost = kRadix ? kRadix : kMaxRadix;
    const int radix = kRadix ? kRadix : any_radix;
    const int64_t apart = parts * stride;
    T cosines[kMost], sines[kMost];
    for (int k = 0; k < radix; ++k)
      cosines[k] = roots[2 * k * apart], sines[k] = roots[2 * k * apart + 1];
    for (int64_t part = 0; part < parts; ++part, y += (radix - 1) * stride) {
      Twiddle twiddles[kMost];
#pragma GCC unroll 7
      for (int k = 1; k < radix; ++k) twiddles[k] = Twiddle(roots + 2 * part * k * stride);
      for (const Lanes* end = x + stride; x != end; ++x, ++y) {
        const auto write = [&](int k, Lanes value) {
          y[k * stride] = k && part ? twiddles[k].Times(value) : value;
        };
        if constexpr (kRadix == 2) {
          const Lanes a = x[0], b = x[apart];
          write(0, a + b), write(1, a - b);
        } else if constexpr (kRadix == 4) {
          const Lanes a = x[0], b = x[apart], c = x[2 * apart], d = x[3 * apart];
          const Lanes turned = Swapped(b - d) * Pair(1, -1);
          write(0, (a + c) + (b + d)), write(1, (a - c) + turned);
          write(2, (a + c) - (b + d)), write(3, (a - c) - turned);
        } else {
          OddButterfly<kMost>(radix, cosines, sines, x, apart, write);
        }
      }
    }
  }

  // Outputs k and radix - k have the same cosines and opposite sines.
  template <int kMost, typename Write>
  [[gnu::always_inline]] static void OddButterfly(int radix, const T* cosines, const T* sines,
                                                  const Lanes* x, int64_t apart,
                                                  const Write& write) {
    const int half = radix / 2;
    Lanes sums[kMost / 2 + 1], differences[kMost / 2 + 1];
    const Lanes first = x[0];
    Lanes total = first;
#pragma GCC unroll 3
    for (int j = 1; j <= half; ++j) {
      const Lanes a = x[j * apart], b = x[(radix - j) * apart];
      sums[j] = a + b, differences[j] = a - b;
      total += sums[j];
    }
    write(0, total);
#pragma GCC unroll 3
    for (int k = 1; k <= half; ++k) {
      Lanes even = first, odd = {};
#pragma GCC unroll 3
      for (int j = 1, turn = k; j <= half; ++j, turn += turn + k >= radix ? k - radix : k) {
        even += cosines[turn] * sums[j];
        odd += sines[turn] * differences[j];
      }
      const Lanes turned = Swapped(odd) * Pair(-1, 1);
      write(k, even + turned), write(radix - k, even - turned);
    }
  }
};

template <typename T>
constexpr FftMicrokernel MakeFft() {
  return {2 * sizeof(T), Stockham<T>::Transform, Stockham<T>::MultiplyAll, Stockham<T>::Recombine};
}

}  // namespace
}  // namespace rules_jax::native
