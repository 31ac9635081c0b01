// One line of the output of a sliding depthwise convolution.
#pragma once

#include <string.h>

#include "cc_consumer/native/kernels/convolution.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

inline int64_t Lines(const ConvolutionShape& shape) {
  return shape.batch * shape.windows[1].output;
}

inline double DepthwiseNanoseconds(const ConvolutionShape& shape) {
  const Window down = shape.windows[1], across = shape.windows[2];
  return Lines(shape) * across.output * shape.outputs * down.size * across.size / 24.0;
}

struct DepthwiseLine {
  // `input_line(number)` is called for each line that it reads, from the top down. The numbers go
  // on from one image to the next.
  template <typename InputLine>
  void Convolve(int64_t line, InputLine input_line, float* output) const {
    constexpr int64_t kPixels = DepthwiseTile::kPixels, kMaxSize = 7, kMaxStride = 2;
    const Window down = shape.windows[1], across = shape.windows[2];
    const int64_t channels = shape.outputs, reach = (kPixels - 1) * across.stride + across.size;
    const float* lines[kMaxSize];
    for (int64_t i = 0; i < down.size; ++i) {
      const int64_t y = line % down.output * down.stride - down.padding + i;
      lines[i] =
          y >= 0 && y < down.input ? input_line(line / down.output * down.input + y) : nullptr;
    }
    const float* inputs[kMaxSize * ((kPixels - 1) * kMaxStride + kMaxSize)];
    DepthwiseTile tile{inputs, kernel, nullptr, down.size, across.size, across.stride, 0, channels};
    for (int64_t first = 0; first < across.output; first += kPixels) {
      const int64_t left = first * across.stride - across.padding;
      const float** next = inputs;
      for (int64_t i = 0; i < down.size; ++i) {
        const float* const start = lines[i];
        const uint64_t width = start ? across.input : 0;
        for (int64_t x = left; x < left + reach; ++x)
          *next++ = static_cast<uint64_t>(x) < width ? start + x * channels : zeros;
      }
      tile.output = output + first * channels;
      tile.pixels = std::min(kPixels, across.output - first);
      microkernel.convolve(tile);
      ApplyEpilogue(epilogue, tile.output, channels * sizeof(float), line * across.output + first,
                    tile.pixels, channels);
    }
  }

  const DepthwiseMicrokernel& microkernel;
  const ConvolutionShape& shape;
  const Epilogue& epilogue;
  const float *kernel, *zeros;
};

inline const float* PixelOfZeros(const ConvolutionShape& shape, void* memory) {
  return static_cast<const float*>(memset(memory, 0, shape.outputs * sizeof(float)));
}

}  // namespace rules_jax::native
