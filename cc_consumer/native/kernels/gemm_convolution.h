// A convolution as a matmul whose left side has a row for each output pixel.
#pragma once

#include <type_traits>

#include "cc_consumer/native/kernels/patches.h"

namespace rules_jax::native {

// The input's pixel that a tap of an output pixel's window lies on, or -1.
inline int64_t PixelUnder(const ConvolutionShape& shape, int64_t pixel, int64_t tap) {
  int64_t index = 0, stride = 1;
  for (int axis = 3; axis--;) {
    const Window& w = shape.windows[axis];
    const int64_t at = Unpadded(w, pixel % w.output * w.stride + tap % w.size * w.dilation);
    if (at < 0) return -1;
    index += at * stride;
    stride *= w.input, pixel /= w.output, tap /= w.size;
  }
  return index + pixel * stride;
}

// It is slow, and runs only for a kernel that is not finite.
template <typename T>
void ConvolveSkippingPadding(const ConvolutionShape& shape, const Epilogue& epilogue,
                             const T* input, const T* kernel, T* output) {
  const int64_t outputs = shape.outputs, filters = outputs / shape.groups,
                channels = shape.inputs / shape.groups;
  for (int64_t i = 0; i < Pixels(shape) * outputs; ++i) {
    const int64_t filter = i % outputs;
    T sum = PairwiseSum(0, Taps(shape), [&](int64_t tap) {
      const int64_t pixel = PixelUnder(shape, i / outputs, tap);
      return PairwiseSum(0, pixel < 0 ? 0 : channels, [&](int64_t channel) {
        return input[pixel * shape.inputs + filter / filters * channels + channel] *
               kernel[(tap * channels + channel) * outputs + filter];
      });
    });
    if constexpr (std::is_same_v<T, float>) sum = ApplyEpilogue(sum, epilogue, filter);
    output[i] = sum;
  }
}

template <typename T>
void ConvolveAs(const Threads& threads, const GemmMicrokernel& gemm, const ConvolutionShape& shape,
                Padding padding, const Tiling& tiling, const Epilogue& epilogue, const T* input,
                const T* kernel, T* output, void* padded, void* totals) {
  constexpr int64_t kWidth = sizeof(T);
  const int64_t groups = shape.groups, outputs = shape.outputs, filters = outputs / groups,
                pixels = Pixels(shape);
  const int64_t k = Taps(shape) * (shape.inputs / groups);
  if (!pixels || !outputs) return;
  const auto is_finite = [](T weight) { return __builtin_isfinite(weight); };
  if (padded && padding == Padding::kSkipped &&
      !std::all_of(kernel, kernel + k * outputs, is_finite)) {
    return ConvolveSkippingPadding(shape, epilogue, input, kernel, output);
  }
  const Patches patches = PatchesOf(threads, shape, input, padded, T{0});
  const int64_t panels = (filters * kWidth + gemm.panel_bytes - 1) / gemm.panel_bytes;
  ParallelFor(threads, pixels, 1.0 * pixels * outputs * k / 50, [&](int64_t begin, int64_t end) {
    Patches left = patches;
    for (int64_t group = 0; group < groups; ++group, left.data += left.channels * kWidth) {
      const int64_t start =
          group * (tiling.is_packed ? panels * k * gemm.panel_bytes : filters * kWidth);
      const Matrix right{reinterpret_cast<const char*>(kernel) + start, outputs * kWidth, kWidth};
      const Matrix result{reinterpret_cast<char*>(output + group * filters), outputs * kWidth,
                          kWidth};
      MultiplyBlocks(gemm, tiling, FromColumn(epilogue, group * filters),
                     {gemm.update_totals, output, totals}, left, right, result, filters, k,
                     {begin, end}, {0, panels});
    }
  });
}

}  // namespace rules_jax::native
