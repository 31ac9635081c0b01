#include "cc_consumer/native/kernels/depthwise_line.h"

namespace rules_jax::native {

void ConvolveDepthwise(const Threads& threads, const DepthwiseMicrokernel& microkernel,
                       const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                       const void* kernel, void* output, void* zeros) {
  const DepthwiseLine depthwise{microkernel, shape, epilogue, static_cast<const float*>(kernel),
                                PixelOfZeros(shape, zeros)};
  const Window across = shape.windows[2];
  const auto input_line = [&](int64_t number) {
    return static_cast<const float*>(input) + number * across.input * shape.inputs;
  };
  ParallelFor(threads, Lines(shape), DepthwiseNanoseconds(shape), [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      depthwise.Convolve(line, input_line,
                         static_cast<float*>(output) + line * across.output * shape.outputs);
    }
  });
}

}  // namespace rules_jax::native
