#pragma once

#include <stdint.h>

namespace rules_jax::native {

enum class FftKind { kFft, kIfft, kRfft, kIrfft };
struct FftAxis {
  int64_t length;
  const void* roots;  // exp(-2πik / length) for each k, as pairs of doubles.
};
// `work` holds kFftBytesPerElement for each element of one transform, and kFftBytesPerAxisElement
// for each of its longest axis.
void Fft(FftKind kind, bool is_double, int64_t batch, const FftAxis (&axes)[3], const void* input,
         void* output, void* work);

}  // namespace rules_jax::native
