// A convolution as a matmul whose left side has a row for each output pixel.
#pragma once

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

// Of each sum.
inline int64_t Terms(const ConvolutionShape& shape) {
  return Taps(shape) * (shape.inputs / shape.groups);
}

inline double GemmNanoseconds(const ConvolutionShape& shape) {
  return 1.0 * Pixels(shape) * shape.outputs * Terms(shape) / 50;
}

// Of a kernel that is not packed.
template <typename T>
bool IsFinite(const ConvolutionShape& shape, const T* kernel) {
  return std::all_of(kernel, kernel + Terms(shape) * shape.outputs,
                     [](T weight) { return __builtin_isfinite(weight); });
}

// Calls `multiply(pixels, panels)` with each thread's ranges.
template <typename Multiply>
void ShareOut(const Threads& threads, const GemmMicrokernel& gemm, const ConvolutionShape& shape,
              Multiply multiply) {
  const int64_t filters = shape.outputs / shape.groups, pixels = Pixels(shape),
                panels = PanelCount(gemm, filters);
  // Each thread reads all of one side, which had better be the smaller.
  const bool by_columns = filters > pixels && panels >= threads.count;
  const double nanoseconds = GemmNanoseconds(shape);
  ParallelFor(threads, by_columns ? panels : pixels, nanoseconds, [&](int64_t begin, int64_t end) {
    by_columns ? multiply({0, pixels}, {begin, end}) : multiply({begin, end}, {0, panels});
  });
}

// It is slow, and runs only for a kernel that is not finite.
template <typename T>
void ConvolveSkippingPadding(const ConvolutionShape& shape, const Epilogue& epilogue,
                             const T* input, const T* kernel, T* output) {
  const int64_t outputs = shape.outputs, filters = outputs / shape.groups,
                channels = shape.inputs / shape.groups;
  for (int64_t i = 0; i < Pixels(shape) * outputs; ++i) {
    const int64_t filter = i % outputs;
    output[i] = PairwiseSum(0, Taps(shape), [&](int64_t tap) {
      const int64_t pixel = PixelUnder(shape, i / outputs, tap);
      return PairwiseSum(0, pixel < 0 ? 0 : channels, [&](int64_t channel) {
        return input[pixel * shape.inputs + filter / filters * channels + channel] *
               kernel[(tap * channels + channel) * outputs + filter];
      });
    });
  }
  ApplyEpilogue(epilogue, output, outputs * sizeof(T), 0, Pixels(shape), outputs);
}

template <typename T>
void ConvolveAs(const Threads& threads, const GemmMicrokernel& gemm, const ConvolutionShape& shape,
                Padding padding, const Tiling& tiling, const Epilogue& epilogue, const T* input,
                const T* kernel, T* output, void* padded, void* totals) {
  constexpr int64_t kWidth = sizeof(T);
  const int64_t groups = shape.groups, outputs = shape.outputs, filters = outputs / groups,
                k = Terms(shape);
  if (!Pixels(shape) || !outputs) return;
  if (padded && padding == Padding::kSkipped && !IsFinite(shape, kernel))
    return ConvolveSkippingPadding(shape, epilogue, input, kernel, output);
  const Patches patches = PatchesOf(threads, shape, input, padded, T{0});
  const int64_t panels = PanelCount(gemm, filters);
  ShareOut(threads, gemm, shape, [&](Range rows, Range columns) {
    Patches left = patches;
    for (int64_t group = 0; group < groups; ++group, left.data += left.channels * kWidth) {
      const int64_t start =
          group * (tiling.is_packed ? panels * k * gemm.panel_bytes : filters * kWidth);
      const Matrix right{reinterpret_cast<const char*>(kernel) + start, outputs * kWidth, kWidth};
      const Destination to{
          {reinterpret_cast<char*>(output + group * filters), outputs * kWidth, kWidth},
          MovedBy(epilogue, 0, group * filters),
          {gemm.update_totals, output, totals},
          /*subtract=*/false};
      MultiplyBlocks(gemm, tiling, left, RightSide{tiling, right}, to, filters, k, rows, columns);
    }
  });
}

}  // namespace rules_jax::native
