// A mixed-radix FFT in double precision. A length's prime factor p costs p steps for each element.
#include "cc_consumer/native/kernels/fft.h"

#include <complex>

#include "cc_consumer/native/kernels/scalars.h"
#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/native/shared/constants.h"

namespace rules_jax::native {
namespace {

using Complex = std::complex<double>;

// The workspace holds the whole transform, and then the three lines that TransformLine uses.
static_assert(kFftBytesPerElement >= sizeof(Complex));
static_assert(kFftBytesPerAxisElement >= 3 * sizeof(Complex));

// The forward transform of `n` elements, `stride` apart. `roots` is for the length n * stride.
void Transform(const Complex* from, int64_t n, int64_t stride, const Complex* roots, Complex* to,
               Complex* terms) {
  if (n == 1) {
    *to = *from;
    return;
  }
  int64_t radix = 2;
  while (n % radix) radix = radix * radix > n ? n : radix + 1;
  const int64_t part = n / radix;
  for (int64_t r = 0; r < radix; ++r) {
    Transform(from + r * stride, part, stride * radix, roots, to + r * part, terms);
  }
  for (int64_t k = 0; k < part; ++k) {
    if (radix == 2) {
      const Complex odd = Multiply(to[k + part], roots[k * stride]);
      to[k + part] = to[k] - odd;
      to[k] += odd;
      continue;
    }
    for (int64_t r = 0; r < radix; ++r) terms[r] = to[k + r * part];
    for (int64_t out = k; out < n; out += part) {
      int64_t turn = 0;  // It is r * out % n, since the terms are taken in order.
      to[out] = terms[0] + PairwiseSum(1, radix, [&](int64_t r) {
                  turn += out - (turn + out >= n ? n : 0);
                  return Multiply(terms[r], roots[turn * stride]);
                });
    }
  }
}

// Transforms, in place, the line of `axis.length` elements that are `stride` apart.
void TransformLine(const FftAxis& axis, bool inverse, Complex* line, int64_t stride,
                   Complex* work) {
  const int64_t n = axis.length;
  for (int64_t i = 0; i < n; ++i)
    work[i] = inverse ? std::conj(line[i * stride]) : line[i * stride];
  Transform(work, n, 1, static_cast<const Complex*>(axis.roots), work + n, work + 2 * n);
  for (int64_t i = 0; i < n; ++i) {
    line[i * stride] = inverse ? std::conj(work[n + i]) / static_cast<double>(n) : work[n + i];
  }
}

template <typename Real>
void TransformOne(FftKind kind, const FftAxis (&axes)[3], const Real*& input, Real*& output,
                  Complex* grid) {
  const bool inverse = kind == FftKind::kIfft || kind == FftKind::kIrfft;
  const int64_t width = axes[2].length, rows = axes[0].length * axes[1].length;
  // The spectrum of real numbers is symmetric, so only this many of its columns are stored.
  const int64_t kept = kind == FftKind::kFft || kind == FftKind::kIfft ? width : width / 2 + 1;
  Complex* work = grid + rows * width;

  for (Complex* row = grid; row != work; row += width) {
    if (kind == FftKind::kRfft) {
      for (int64_t i = 0; i < width; ++i) row[i] = *input++;
    } else {
      for (int64_t i = 0; i < kept; ++i, input += 2) row[i] = {input[0], input[1]};
    }
    if (!inverse) TransformLine(axes[2], inverse, row, 1, work);
  }
  const int64_t plane = axes[1].length * width;
  for (int64_t column = 0; column < kept; ++column) {
    for (int64_t i = 0; axes[1].length > 1 && i < axes[0].length; ++i) {
      TransformLine(axes[1], inverse, grid + i * plane + column, width, work);
    }
    for (int64_t i = 0; axes[0].length > 1 && i < axes[1].length; ++i) {
      TransformLine(axes[0], inverse, grid + i * width + column, plane, work);
    }
  }
  for (Complex* row = grid; row != work; row += width) {
    for (int64_t i = kept; inverse && i < width; ++i) row[i] = std::conj(row[width - i]);
    if (inverse) TransformLine(axes[2], inverse, row, 1, work);
    for (int64_t i = 0; i < (kind == FftKind::kRfft ? kept : width); ++i) {
      *output++ = row[i].real();
      if (kind != FftKind::kIrfft) *output++ = row[i].imag();
    }
  }
}

}  // namespace

void Fft(FftKind kind, bool is_double, int64_t batch, const FftAxis (&axes)[3], const void* input,
         void* output, void* work) {
  const auto run = [&](auto zero) {
    const auto* from = static_cast<const decltype(zero)*>(input);
    auto* to = static_cast<decltype(zero)*>(output);
    for (int64_t i = 0; i < batch; ++i)
      TransformOne(kind, axes, from, to, static_cast<Complex*>(work));
  };
  is_double ? run(double()) : run(float());
}

}  // namespace rules_jax::native
