// Dilating the input by s puts s - 1 zeros after each pixel. The outputs whose position leaves the
// same remainder by s, a *phase*, all have the same taps on those zeros. So each phase is a plain
// convolution of the undilated input with its other taps.
#include <string.h>

#include "cc_consumer/native/kernels/gemm_convolution.h"

namespace rules_jax::native {
namespace {

int64_t FloorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

// The part of the undilated input that any window reaches, as windows of one tap.
ConvolutionShape Undilated(ConvolutionShape shape) {
  for (Window& w : shape.windows) {
    const int64_t padding = FloorDivide(w.padding, w.input_dilation),
                  last = FloorDivide(Reach(w) - 1 - w.padding, w.input_dilation);
    w = {w.input, last + padding + 1, 1, 1, padding, 1, 1};
  }
  return shape;
}

struct Phase {
  Phase(const ConvolutionShape& whole, int64_t number) : whole(whole), shape(whole) {
    for (int axis = 3; axis--;) {
      const Window& w = whole.windows[axis];
      const int64_t s = w.input_dilation, output = number % s;
      const int64_t pixel = -FloorDivide(w.padding - output, s);
      first_output[axis] = output;
      first_tap[axis] = pixel * s + w.padding - output;
      first_pixel[axis] = pixel + FloorDivide(w.padding, s);
      shape.windows[axis].output = (w.output - output + s - 1) / s;
      shape.windows[axis].size = (w.size - first_tap[axis] + s - 1) / s;
      number /= s;
    }
  }

  // From an index among the phase's pixels or taps, to that among all.
  int64_t InWhole(int64_t index, int64_t Window::* count, const int64_t* first) const {
    int64_t result = 0, stride = 1;
    for (int axis = 3; axis--;) {
      const Window& w = shape.windows[axis];
      result += (first[axis] + index % (w.*count) * w.input_dilation) * stride;
      index /= w.*count, stride *= whole.windows[axis].*count;
    }
    return result + index * stride;
  }

  Patches PatchesIn(Patches undilated) const {
    for (int axis = 0; axis < 3; ++axis)
      undilated.data += first_pixel[axis] * undilated.strides[axis + 1];
    undilated.w = shape.windows;
    undilated.run_length = shape.inputs * shape.windows[2].size;
    return undilated;
  }

  const ConvolutionShape& whole;
  ConvolutionShape shape;
  // Along each axis. The pixels are those of the padded input.
  int64_t first_output[3], first_tap[3], first_pixel[3];
};

// The right side of MultiplyBlocks: the rows of the kernel that belong to one phase.
struct PhaseKernel {
  const char* panels() const { return nullptr; }

  void Pack(const GemmMicrokernel& gemm, int64_t k, int64_t depth, int64_t column, int64_t columns,
            char* panel) const {
    const int64_t channels = phase.shape.inputs, terms = Taps(phase.whole) * channels,
                  lanes = gemm.panel_bytes / sizeof(float);
    for (int64_t end = k + depth, count; k < end; k += count, panel += count * gemm.panel_bytes) {
      const int64_t tap = phase.InWhole(k / channels, &Window::size, phase.first_tap),
                    term = tap * channels + k % channels;
      count = std::min(end - k, channels - k % channels);
      if (const char* packed = whole.panels()) {
        memcpy(panel, packed + (column / lanes * terms + term) * gemm.panel_bytes,
               count * gemm.panel_bytes);
      } else {
        whole.Pack(gemm, term, count, column, columns, panel);
      }
    }
  }

  const Phase& phase;
  RightSide whole;
};

// Copies `rows` by `columns` of a phase's results to their places among the others.
void Interleave(const Phase& phase, const float* from, Range rows, Range columns, float* to) {
  const Window& across = phase.shape.windows[2];
  const int64_t width = phase.shape.outputs;
  for (int64_t row = rows.begin; row < rows.end;) {
    const int64_t end_of_line = std::min(rows.end, row - row % across.output + across.output);
    int64_t pixel = phase.InWhole(row, &Window::output, phase.first_output);
    for (; row < end_of_line; ++row, pixel += across.input_dilation) {
      std::copy(from + row * width + columns.begin, from + row * width + columns.end,
                to + pixel * width + columns.begin);
    }
  }
}

void ApplyToAll(const Threads& threads, const Epilogue& epilogue, int64_t rows, int64_t columns,
                float* sums) {
  constexpr int64_t kRowsAtOnce = 16;
  ParallelFor(threads, rows, rows * columns / 8.0, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kRowsAtOnce) {
      ApplyEpilogue(epilogue, sums + row * columns, columns * sizeof(float), row,
                    std::min(kRowsAtOnce, end - row), columns);
    }
  });
}

}  // namespace

void ConvolveByPhases(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                      const ConvolutionShape& shape, Padding padding, const Tiling& tiling,
                      const Epilogue& epilogue, const void* input, const void* kernel, void* output,
                      void* padded, void* totals, void* workspace) {
  constexpr int64_t kWidth = sizeof(float);
  const auto* const image = static_cast<const float*>(input);
  const auto* const weights = static_cast<const float*>(kernel);
  auto* const results = static_cast<float*>(output);
  if (padding == Padding::kSkipped && !IsFinite(shape, weights))
    return ConvolveSkippingPadding(shape, epilogue, image, weights, results);

  const ConvolutionShape undilated = Undilated(shape);
  const Patches patches = PatchesOf(threads, undilated, image, padded, 0.f);
  const int64_t filters = shape.outputs, lanes = gemm.panel_bytes / kWidth;
  const RightSide right{tiling, {static_cast<const char*>(kernel), filters * kWidth, kWidth}};
  const Destination to{{static_cast<char*>(workspace), filters * kWidth, kWidth},
                       {},
                       {gemm.update_totals, workspace, totals},
                       /*subtract=*/false};
  int64_t phases = 1;
  for (const Window& w : shape.windows) phases *= w.input_dilation;
  for (int64_t number = 0; number < phases; ++number) {
    const Phase phase(shape, number);
    if (!Pixels(phase.shape)) continue;
    ShareOut(threads, gemm, phase.shape, [&](Range rows, Range panels) {
      MultiplyBlocks(gemm, tiling, phase.PatchesIn(patches), PhaseKernel{phase, right}, to, filters,
                     Terms(phase.shape), rows, panels);
      Interleave(phase, static_cast<const float*>(workspace), rows,
                 {panels.begin * lanes, std::min(panels.end * lanes, filters)}, results);
    });
  }
  if (epilogue.function) ApplyToAll(threads, epilogue, Pixels(shape), filters, results);
}

}  // namespace rules_jax::native
