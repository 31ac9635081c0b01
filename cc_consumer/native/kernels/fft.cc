#include "cc_consumer/native/kernels/fft.h"

#include <string.h>

#include <algorithm>
#include <complex>

namespace rules_jax::native {
namespace {

template <typename Real>
class Transformer {
 public:
  using Complex = std::complex<Real>;

  Transformer(const FftMicrokernel& microkernel, const FftShape& shape, const FftWorkspace& work,
              bool inverse)
      : microkernel_(microkernel),
        shape_(shape),
        work_(work),
        inverse_(inverse),
        last_(shape.axes[2]),
        rows_(shape.axes[0].length * shape.axes[1].length) {}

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
    auto* lines = static_cast<Complex*>(work_.lines);
    for (int64_t first = 0; !shape_.real_roots && first < count; first += last_.lines_at_once) {
      const int64_t rows = std::min(last_.lines_at_once, count - first);
      for (int64_t i = 0; i < rows * n; ++i) Set(lines[i], input[first * n + i], 0);
      Along(last_, {lines, n, 1}, {lines, n, 1}, rows);
      for (int64_t row = 0; row < rows; ++row)
        std::copy_n(lines + row * n, kept, output + (first + row) * kept);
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
    auto* lines = static_cast<Complex*>(work_.lines);
    for (int64_t first = 0; first < count; first += last_.lines_at_once) {
      const int64_t rows = std::min(last_.lines_at_once, count - first);
      for (Complex* line = lines; line != lines + rows * n; line += n, input += kept) {
        std::copy_n(input, kept, line);
        line[0].imag(0);
        for (int64_t k = 1; k < kept; ++k) Set(line[n - k], input[k].real(), -input[k].imag());
      }
      Along(last_, {lines, n, 1}, {lines, n, 1}, rows);
      for (int64_t i = 0; i < rows * n; ++i) *output++ = lines[i].real();
    }
  }

  // By parts. GCC moves a whole complex float through memory, and then waits for it.
  static void Set(Complex& to, Real real, Real imaginary) { to.real(real), to.imag(imaginary); }

  void SeparateHalves(Complex* row) const {
    const Real even = row[0].real(), odd = row[0].imag();
    Set(row[0], even + odd, 0), Set(row[last_.length], even - odd, 0);
    microkernel_.recombine(row, row, last_.length, shape_.real_roots, /*inverse=*/false);
  }

  void JoinHalves(const Complex* from, Complex* to) const {
    const Real first = from[0].real(), last = from[last_.length].real();
    Set(to[0], (first + last) / 2, (first - last) / 2);
    microkernel_.recombine(from, to, last_.length, shape_.real_roots, /*inverse=*/true);
  }

  // In place, on one array whose rows have `width` elements.
  void AlongOtherAxes(Complex* array, int64_t width) const {
    const int64_t plane = shape_.axes[1].length * width;
    for (int64_t i = 0; shape_.axes[1].length > 1 && i < shape_.axes[0].length; ++i) {
      const FftLines columns{array + i * plane, 1, width};
      Along(shape_.axes[1], columns, columns, width);
    }
    if (shape_.axes[0].length > 1)
      Along(shape_.axes[0], {array, 1, plane}, {array, 1, plane}, plane);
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
    const FftLines lines{padded, size, 1};
    for (int64_t first = 0; first < count; first += axis.lines_at_once) {
      const int64_t some = std::min(axis.lines_at_once, count - first);
      for (int64_t i = 0; i < some; ++i) {
        Copy(LineAt(from, first + i), from.element_step, padded + i * size, 1, n);
        microkernel_.multiply(padded + i * size, axis.chirp, inverse_, n);
        memset(static_cast<void*>(padded + i * size + n), 0, (size - n) * sizeof(Complex));
      }
      Run(axis.plan, /*inverse=*/false, 1, lines, lines, some);
      for (int64_t i = 0; i < some; ++i)
        microkernel_.multiply(padded + i * size, axis.filter, inverse_, size);
      Run(axis.plan, /*inverse=*/true, scale, lines, lines, some);
      for (int64_t i = 0; i < some; ++i) {
        microkernel_.multiply(padded + i * size, axis.chirp, inverse_, n);
        Copy(padded + i * size, 1, LineAt(to, first + i), to.element_step, n);
      }
    }
  }

  static void Copy(const Complex* from, int64_t from_step, Complex* to, int64_t to_step,
                   int64_t count) {
    if (from_step == 1 && to_step == 1) return void(std::copy_n(from, count, to));
    for (int64_t i = 0; i < count; ++i) memcpy(to + i * to_step, from + i * from_step, sizeof *to);
  }

  void Run(const FftPlan& plan, bool inverse, double scale, const FftLines& from,
           const FftLines& to, int64_t count) const {
    const int64_t rows = plan.rows, columns = plan.columns;
    if (columns == 1)
      return microkernel_.transform(rows, plan.down_roots, inverse, scale, from, to, count,
                                    work_.vectors);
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
