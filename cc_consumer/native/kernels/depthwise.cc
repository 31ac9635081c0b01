#include <string.h>

#include "cc_consumer/native/kernels/convolution.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

void ConvolveDepthwise(const Threads& threads, const DepthwiseMicrokernel& microkernel,
                       const ConvolutionShape& shape, const Epilogue& epilogue, const void* input,
                       const void* kernel, void* output, void* zeros) {
  constexpr int64_t kPixels = DepthwiseTile::kPixels, kMaxSize = 7, kMaxStride = 2;
  const Window down = shape.windows[1], across = shape.windows[2];
  const int64_t channels = shape.outputs, lines = shape.batch * down.output,
                reach = (kPixels - 1) * across.stride + across.size;
  const auto* padding = static_cast<const float*>(memset(zeros, 0, channels * sizeof(float)));
  const double nanoseconds = lines * across.output * channels * down.size * across.size / 24.0;
  ParallelFor(threads, lines, nanoseconds, [&](int64_t begin, int64_t end) {
    const float* inputs[kMaxSize * ((kPixels - 1) * kMaxStride + kMaxSize)];
    DepthwiseTile tile{inputs,      static_cast<const float*>(kernel),
                       nullptr,     down.size,
                       across.size, across.stride,
                       0,           channels};
    for (int64_t line = begin; line < end; ++line) {
      const float* image = static_cast<const float*>(input) +
                           line / down.output * down.input * across.input * channels;
      const int64_t top = line % down.output * down.stride - down.padding;
      for (int64_t first = 0; first < across.output; first += kPixels) {
        const int64_t left = first * across.stride - across.padding;
        const float** next = inputs;
        for (int64_t y = top; y < top + down.size; ++y) {
          const uint64_t width = y >= 0 && y < down.input ? across.input : 0;
          for (int64_t x = left; x < left + reach; ++x) {
            const bool is_inside = static_cast<uint64_t>(x) < width;
            *next++ = is_inside ? image + (y * across.input + x) * channels : padding;
          }
        }
        const int64_t pixel = line * across.output + first;
        tile.output = static_cast<float*>(output) + pixel * channels;
        tile.pixels = std::min(kPixels, across.output - first);
        microkernel.convolve(tile);
        ApplyEpilogue(epilogue, tile.output, channels * sizeof(float), pixel, tile.pixels,
                      channels);
      }
    }
  });
}

}  // namespace rules_jax::native
