// jax_to_ir/native/plan/ffts.py chooses how each axis is transformed, and computes its tables. They
// hold complex numbers of the transform's own precision.
#pragma once

#include <stdint.h>

#include "cc_consumer/native/kernels/microkernels.h"

namespace rules_jax::native {

enum class FftKind { kFft, kIfft, kRfft, kIrfft };

// A complex transform of rows * columns elements. With one column, the microkernel takes several
// lines at once. With more, each line is a matrix, whose columns and then rows it takes.
struct FftPlan {
  int64_t rows, columns;
  // The roots of unity of each of those lengths, and the [rows, columns] factors between the steps.
  const void *down_roots, *across_roots, *twiddles;
};

struct FftAxis {
  int64_t length;
  int64_t lines_at_once;  // In the workspace.
  FftPlan plan;
  // Bluestein's algorithm makes a convolution of a length with a large prime factor, which `plan`
  // then computes. These are exp(-πik² / length), and the spectrum of what it is convolved with.
  const void *chirp, *filter;
};

struct FftShape {
  int64_t batch;
  // An even number of real numbers is transformed as half as many complex ones, which is then the
  // length of the last axis.
  FftAxis axes[3];
  // Null, or in that case the first half of the roots of unity of the real length.
  const void* real_roots;
};

struct FftWorkspace {
  // Two vectors for each of the most rows or columns, a line of the largest plan with columns, and
  // the most that the lines of a plan with a chirp take at once.
  void *vectors, *matrix, *padded;
  // For real numbers: lines of the last axis, if its length is odd, and one spectrum, if an inverse
  // has more axes.
  void *lines, *spectrum;
};

void Fft(const FftMicrokernel& microkernel, FftKind kind, const FftShape& shape, const void* input,
         void* output, const FftWorkspace& work);

}  // namespace rules_jax::native
