#include "cc_consumer/native/kernels/gemm_convolution.h"

namespace rules_jax::native {

void Convolve(const Threads& threads, const GemmMicrokernelOf<double>& gemm,
              const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
              const Epilogue& epilogue, const void* input, const void* kernel, void* output,
              void* padded, void* totals) {
  ConvolveAs(threads, gemm, shape, padding, tiling, epilogue, static_cast<const double*>(input),
             static_cast<const double*>(kernel), static_cast<double*>(output), padded, totals);
}

}  // namespace rules_jax::native
