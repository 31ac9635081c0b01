#pragma once

#include "cc_consumer/native/kernels/matmul.h"

namespace rules_jax::native {

struct Window {
  int64_t input, output, size, stride, padding, input_dilation, dilation;
};

// Of [batch, 3 spatial, inputs] with [3 spatial, inputs / groups, outputs].
struct ConvolutionShape {
  int64_t batch, inputs, outputs, groups;
  Window windows[3];
};

// Whether padding and the holes of a dilated input are zeros, or are left out of the sum. They
// differ only for a weight that is not finite. A packed kernel needs kZeros.
enum class Padding { kZeros, kSkipped };

// The groups are the batch of a packed kernel. If the windows reach outside the input, or it is
// dilated, `padded` must have room for all that they reach. Otherwise it is null. `totals` is as in
// Matmul.
void Convolve(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
              const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
              const Epilogue& epilogue, const void* input, const void* kernel, void* output,
              void* padded, void* totals);
void Convolve(const Threads& threads, const GemmMicrokernelOf<double>& gemm,
              const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
              const Epilogue& epilogue, const void* input, const void* kernel, void* output,
              void* padded, void* totals);

// A depthwise convolution, or with a null `kernel` a pooling, in f32. The shape's `groups`,
// `inputs` and `outputs` are all the number of channels.
void CombineWindows(const Threads& threads, const WindowMicrokernel& microkernel,
                    const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                    const void* kernel, void* output, void* padded, void* totals);

}  // namespace rules_jax::native
