#include "cc_consumer/native/kernels/gemm_convolution.h"

namespace rules_jax::native {

void Convolve(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
              const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
              const Epilogue& epilogue, const void* input, const void* kernel, void* output,
              void* padded, void* totals) {
  ConvolveAs(threads, gemm, shape, padding, tiling, epilogue, static_cast<const float*>(input),
             static_cast<const float*>(kernel), static_cast<float*>(output), padded, totals);
}

}  // namespace rules_jax::native
