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

// A transposed convolution, which skips the zeros of its dilated input. It has no groups, strides
// or other dilation, and is not empty. With kZeros, the kernel must be finite. Along each axis,
// `padded` needs room for only one in `input_dilation` of the pixels that the windows reach, and
// `workspace` for that share of the results, both rounded up.
void ConvolveByPhases(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                      const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
                      const Epilogue& epilogue, const void* input, const void* kernel, void* output,
                      void* padded, void* totals, void* workspace);

// A depthwise convolution that slides along the rows of the input, which it does not copy. It takes
// two spatial axes without dilation, windows of up to 7 by 7 whose width is odd and at least 3, a
// stride of 1 or 2 along the rows, and at least 16 channels. `zeros` has room for one pixel.
void ConvolveDepthwise(const Threads& threads, const DepthwiseMicrokernel& microkernel,
                       const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                       const void* kernel, void* output, void* zeros);

struct ChainLink {
  ConvolutionShape shape;
  Tiling tiling;
  Epilogue epilogue;
  const void* kernel;
};

// A convolution, then a sliding depthwise one, and then a pointwise one unless `consumer` is null.
// It stores only a few lines of what lies between them. The outer two have packed kernels, no
// groups and short sums. `padded` is as in Convolve, but is also needed if `output` overlaps
// `input`. For each thread, `workspace` holds as many input lines of the depthwise convolution as
// its window is high, one output line and one pixel, rounded up to kAlignment.
void ConvolveChain(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                   const DepthwiseMicrokernel& microkernel, const ChainLink& producer,
                   const ChainLink& middle, const ChainLink* consumer, const void* input,
                   void* output, void* padded, void* workspace);

// How many tiles of 2 by 2 pixels, input channels and filters are multiplied at a time.
struct WinogradBlocks {
  int64_t tiles, depth, columns;
};

// A 3 by 3 convolution of a packed kernel, without strides, dilation or groups, and with at least
// 16 input channels. For each thread, `workspace` holds 16 * (tiles * (inputs + columns) + depth *
// columns + 48) + inputs floats, rounded up to kAlignment.
//
// It returns false if a result is not finite. The transforms can turn an infinity into a NaN, so
// the caller must then use Convolve.
bool ConvolveByWinograd(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                        const WinogradMicrokernel& transforms, const ConvolutionShape& shape,
                        const WinogradBlocks& blocks, const Epilogue& epilogue, const void* input,
                        const void* kernel, void* output, void* workspace);

// Writes an int64_t. Winograd's algorithm is only for kernels that have no zeros.
void CountNonzero(const void* floats, int64_t size, void* result);

// Any other depthwise convolution, or with a null `kernel` a pooling, in f32. The shape's `groups`,
// `inputs` and `outputs` are all the number of channels.
void CombineWindows(const Threads& threads, const WindowMicrokernel& microkernel,
                    const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                    const void* kernel, void* output, void* padded, void* totals);

}  // namespace rules_jax::native
