#include "cc_consumer/native/kernels/fft.h"

#include <algorithm>
#include <complex>

#include "cc_consumer/native/kernels/scalars.h"

namespace rules_jax::native {
namespace {

template <typename Real>
class Transformer {
 public:
  using Complex = std::complex<Real>;

  Transformer(const FftMicrokernel& microkernel, const FftShape& shape, const FftWorkspace& work,
              bool inverse)
      : microkernel_(microkernel), shape_(shape), work_(work), inverse_(inverse),
        last_(shape.axes[2]), rows_(shape.axes[0].length * shape.axes[1].length) {}

  void OfComplex(Complex* input, Complex* output) const {
    const int64_t width = last_.length;
    Along(last_, {input, width, 1}, {output, width, 1}, shape_.batch * rows_);
    for (int64_t i = 0; rows_ > 1 && i < shape_.batch; ++i)
      AlongOtherAxes(output + i * rows_ * width, width);
  }

  void FromReal(Real* input, Complex* output) const {
    const int64_t n = last_.length, kept = KeptColumns(), count = shape_.batch * rows_;
    if (shape_.real_roots) {
      Along(last_, {input, n, 1}, {output, kept, 1}, count);
      for (int64_t row = 0; row < count; ++row) SeparateHalves(output + row * kept);
    }
    for (int64_t row = 0; !shape_.real_roots && row < count; ++row) {
      auto* line = static_cast<Complex*>(work_.line);
      std::copy_n(input + row * n, n, line);
      Along(last_, {line, n, 1}, {line, n, 1}, 1);
      std::copy_n(line, kept, output + row * kept);
    }
    for (int64_t i = 0; rows_ > 1 && i < shape_.batch; ++i)
      AlongOtherAxes(output + i * rows_ * kept, kept);
  }

  void ToReal(const Complex* input, Real* output) const {
    const int64_t kept = KeptColumns(), width = last_.length * (shape_.real_roots ? 2 : 1);
    if (rows_ == 1) return RowsToReal(input, output, shape_.batch);
    auto* spectrum = static_cast<Complex*>(work_.spectrum);
    for (int64_t i = 0; i < shape_.batch; ++i) {
      std::copy_n(input + i * rows_ * kept, rows_ * kept, spectrum);
      AlongOtherAxes(spectrum, kept);
      RowsToReal(spectrum, output + i * rows_ * width, rows_);
    }
  }

 private:
  // The spectrum of real numbers is symmetric, so only this much of each row is stored.
  int64_t KeptColumns() const { return (shape_.real_roots ? last_.length : last_.length / 2) + 1; }

  void RowsToReal(const Complex* input, Real* output, int64_t count) const {
    const int64_t n = last_.length, kept = KeptColumns();
    if (shape_.real_roots) {
      for (int64_t row = 0; row < count; ++row)
        JoinHalves(input + row * kept, reinterpret_cast<Complex*>(output) + row * n);
      return Along(last_, {output, n, 1}, {output, n, 1}, count);
    }
    auto* line = static_cast<Complex*>(work_.line);
    for (int64_t row = 0; row < count; ++row, input += kept, output += n) {
      line[0] = input[0].real();
      for (int64_t k = 1; k < kept; ++k) line[k] = input[k], line[n - k] = std::conj(input[k]);
      Along(last_, {line, n, 1}, {line, n, 1}, 1);
      for (int64_t i = 0; i < n; ++i) output[i] = line[i].real();
    }
  }

  // The transforms of the even and of the odd numbers are the two symmetric parts of that of
  // even + i odd. This combines them for elements k and n - k, with `root` going either way.
  static void Recombine(Complex a, Complex b, Complex root, Complex& first, Complex& second) {
    const Complex even = Real(0.5) * (a + std::conj(b)),
                  odd = Multiply(Real(0.5) * (a - std::conj(b)), root);
    first = even + odd;
    second = std::conj(even - odd);
  }

  void SeparateHalves(Complex* row) const {
    const int64_t n = last_.length;
    const auto* roots = static_cast<const Complex*>(shape_.real_roots);
    row[n] = row[0].real() - row[0].imag();
    row[0] = row[0].real() + row[0].imag();
    for (int64_t k = 1; 2 * k <= n; ++k)
      Recombine(row[k], row[n - k], {roots[k].imag(), -roots[k].real()}, row[k], row[n - k]);
  }

  void JoinHalves(const Complex* from, Complex* to) const {
    const int64_t n = last_.length;
    const auto* roots = static_cast<const Complex*>(shape_.real_roots);
    to[0] = Real(0.5) * Complex(from[0].real() + from[n].real(), from[0].real() - from[n].real());
    for (int64_t k = 1; 2 * k <= n; ++k)
      Recombine(from[k], from[n - k], {roots[k].imag(), roots[k].real()}, to[k], to[n - k]);
  }

  // In place, on one array whose rows have `width` elements.
  void AlongOtherAxes(Complex* array, int64_t width) const {
    const int64_t plane = shape_.axes[1].length * width;
    for (int64_t i = 0; shape_.axes[1].length > 1 && i < shape_.axes[0].length; ++i) {
      const FftLines columns{array + i * plane, 1, width};
      Along(shape_.axes[1], columns, columns, width);
    }
    if (shape_.axes[0].length > 1) Along(shape_.axes[0], {array, 1, plane}, {array, 1, plane}, plane);
  }

  static Complex* LineAt(const FftLines& lines, int64_t index) {
    return static_cast<Complex*>(lines.data) + index * lines.line_step;
  }

  void Along(const FftAxis& axis, const FftLines& from, const FftLines& to, int64_t count) const {
    const double scale = inverse_ ? 1.0 / axis.length : 1;
    if (!axis.chirp) return Run(axis.plan, inverse_, scale, from, to, count);
    // The inverse is the same with the conjugates of both tables, since the filter is symmetric.
    const int64_t n = axis.length, size = axis.plan.rows * axis.plan.columns;
    auto* padded = static_cast<Complex*>(work_.padded);
    const FftLines line{padded, size, 1};
    for (int64_t index = 0; index < count; ++index) {
      for (int64_t i = 0; i < n; ++i) padded[i] = LineAt(from, index)[i * from.element_step];
      microkernel_.multiply(padded, axis.chirp, inverse_, n);
      std::fill(padded + n, padded + size, Complex());
      Run(axis.plan, /*inverse=*/false, 1, line, line, 1);
      microkernel_.multiply(padded, axis.filter, inverse_, size);
      Run(axis.plan, /*inverse=*/true, scale / size, line, line, 1);
      microkernel_.multiply(padded, axis.chirp, inverse_, n);
      for (int64_t i = 0; i < n; ++i) LineAt(to, index)[i * to.element_step] = padded[i];
    }
  }

  void Run(const FftPlan& plan, bool inverse, double scale, const FftLines& from,
           const FftLines& to, int64_t count) const {
    const int64_t rows = plan.rows, columns = plan.columns;
    if (columns == 1)
      return microkernel_.transform(rows, plan.down_roots, inverse, scale, from, to, count, work_.vectors);
    for (int64_t index = 0; index < count; ++index) {
      microkernel_.transform(rows, plan.down_roots, inverse, 1,
                             {LineAt(from, index), from.element_step, columns * from.element_step},
                             {work_.matrix, 1, columns}, columns, work_.vectors);
      microkernel_.multiply(work_.matrix, plan.twiddles, inverse, rows * columns);
      microkernel_.transform(columns, plan.across_roots, inverse, scale, {work_.matrix, columns, 1},
                             {LineAt(to, index), to.element_step, rows * to.element_step}, rows,
                             work_.vectors);
    }
  }

  const FftMicrokernel& microkernel_;
  const FftShape& shape_;
  const FftWorkspace& work_;
  bool inverse_;
  const FftAxis& last_;
  int64_t rows_;
};

}  // namespace

void Fft(const FftMicrokernel& microkernel, FftKind kind, const FftShape& shape, const void* input,
         void* output, const FftWorkspace& work) {
  const auto run = [&](auto zero) {
    using Real = decltype(zero);
    using Complex = std::complex<Real>;
    const Transformer<Real> transformer(microkernel, shape, work,
                                        kind == FftKind::kIfft || kind == FftKind::kIrfft);
    void* from = const_cast<void*>(input);  // Nothing writes to it.
    if (kind == FftKind::kRfft) {
      transformer.FromReal(static_cast<Real*>(from), static_cast<Complex*>(output));
    } else if (kind == FftKind::kIrfft) {
      transformer.ToReal(static_cast<Complex*>(from), static_cast<Real*>(output));
    } else {
      transformer.OfComplex(static_cast<Complex*>(from), static_cast<Complex*>(output));
    }
  };
  microkernel.element_bytes == sizeof(std::complex<double>) ? run(double()) : run(float());
}

}  // namespace rules_jax::native
