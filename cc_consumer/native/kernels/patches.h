// The windows of a convolution or pooling. They are read where they lie in the input, once that is
// padded.
#pragma once

#include <algorithm>

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/convolution.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

inline int64_t Reach(const Window& w) {
  return (w.output - 1) * w.stride + (w.size - 1) * w.dilation + 1;
}

// The index in the input of a position in the padded input, or -1.
inline int64_t Unpadded(const Window& w, int64_t position) {
  const int64_t at = position - w.padding;
  return at < 0 || at % w.input_dilation || at / w.input_dilation >= w.input
             ? -1
             : at / w.input_dilation;
}

// A line is all that lies along the last spatial axis.
template <typename T>
void PadLines(const ConvolutionShape& shape, const T* input, T* padded, T filler, Range lines) {
  const auto& w = shape.windows;
  const int64_t pixel = shape.inputs, reach = Reach(w[2]);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t plane = line / Reach(w[1]);
    const int64_t z = Unpadded(w[0], plane % Reach(w[0])), y = Unpadded(w[1], line % Reach(w[1]));
    T* to = padded + line * reach * pixel;
    const bool is_inside = z >= 0 && y >= 0;
    const T* from = is_inside ? input + ((plane / Reach(w[0]) * w[0].input + z) * w[1].input + y) *
                                            w[2].input * pixel
                              : nullptr;
    if (is_inside && w[2].input_dilation == 1) {
      const int64_t begin = std::clamp<int64_t>(w[2].padding, 0, reach);
      const int64_t end = std::clamp<int64_t>(w[2].padding + w[2].input, begin, reach);
      std::fill(to, to + begin * pixel, filler);
      if (begin < end)
        std::copy_n(from + (begin - w[2].padding) * pixel, (end - begin) * pixel,
                    to + begin * pixel);
      std::fill(to + end * pixel, to + reach * pixel, filler);
      continue;
    }
    std::fill_n(to, reach * pixel, filler);
    for (int64_t x = 0; is_inside && x < reach; ++x) {
      if (const int64_t at = Unpadded(w[2], x); at >= 0)
        std::copy_n(from + at * pixel, pixel, to + x * pixel);
    }
  }
}

// The left side of MultiplyBlocks, with a row for each output pixel.
struct Patches {
  template <typename T>
  Patches(const ConvolutionShape& shape, const T* image, bool is_padded)
      : data(reinterpret_cast<const char*>(image)),
        step(sizeof(T)),
        w(shape.windows),
        channels(shape.inputs / shape.groups) {
    strides[3] = shape.inputs * step;
    for (int axis = 3; axis--;)
      strides[axis] = strides[axis + 1] * (is_padded ? Reach(w[axis]) : w[axis].input);
    // Neighbouring taps may be neighbours in memory too.
    run_length = shape.groups == 1 && w[2].dilation == 1 ? channels * w[2].size : channels;
    // With one channel, they are evenly spaced whatever lies between them.
    if (channels == 1) run_length = w[2].size, step = w[2].dilation * strides[3];
  }

  void Rows(int64_t first, int64_t count, int64_t* offsets) const {
    for (int64_t pixel = first; pixel < first + count;) {
      int64_t offset = 0, rest = pixel;
      for (int axis = 3; axis--; rest /= w[axis].output)
        offset += rest % w[axis].output * w[axis].stride * strides[axis + 1];
      offset += rest * strides[0];
      const int64_t end = std::min(first + count, pixel - pixel % w[2].output + w[2].output);
      for (; pixel < end; ++pixel, offset += w[2].stride * strides[3]) *offsets++ = offset;
    }
  }

  ContiguousRun RunAt(int64_t k) const {
    int64_t offset = k % channels * step, tap = k / channels;
    for (int axis = 3; axis--; tap /= w[axis].size)
      offset += tap % w[axis].size * w[axis].dilation * strides[axis + 1];
    return {offset, run_length - k % run_length, false};
  }

  static constexpr bool is_matvec = false;
  const char* data;
  int64_t step;
  const Window* w;
  int64_t channels, run_length;
  int64_t strides[4];  // Of the batch, and of each spatial axis.
};

inline int64_t Pixels(const ConvolutionShape& shape) {
  return shape.batch * shape.windows[0].output * shape.windows[1].output * shape.windows[2].output;
}
inline int64_t Taps(const ConvolutionShape& shape) {
  return shape.windows[0].size * shape.windows[1].size * shape.windows[2].size;
}

// Pads the input first, if there is a place for that.
template <typename T>
Patches PatchesOf(const Threads& threads, const ConvolutionShape& shape, const T* input,
                  void* padded, T filler) {
  if (!padded) return {shape, input, false};
  const auto& w = shape.windows;
  const int64_t lines = shape.batch * Reach(w[0]) * Reach(w[1]);
  ParallelFor(threads, lines, lines * Reach(w[2]) * shape.inputs / 8.0,
              [&](int64_t begin, int64_t end) {
                PadLines(shape, input, static_cast<T*>(padded), filler, {begin, end});
              });
  return {shape, static_cast<const T*>(padded), true};
}

}  // namespace rules_jax::native
