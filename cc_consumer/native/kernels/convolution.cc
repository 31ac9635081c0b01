// A convolution is a product whose left side has a row for each output pixel. Those rows are read
// where they lie in the input, once that is padded.
#include <cmath>

#include "cc_consumer/native/kernels/blocking.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

int64_t Reach(const Window& w) { return (w.output - 1) * w.stride + (w.size - 1) * w.dilation + 1; }

// The index in the input of a position in the padded input, or -1.
int64_t Unpadded(const Window& w, int64_t position) {
  const int64_t at = position - w.padding;
  return at < 0 || at % w.input_dilation || at / w.input_dilation >= w.input
             ? -1
             : at / w.input_dilation;
}

// A line is all that lies along the last spatial axis.
template <typename T>
void PadLines(const Convolution& convolution, const T* input, T* padded, T filler, Range lines) {
  const auto& w = convolution.windows;
  const int64_t pixel = convolution.inputs, reach = Reach(w[2]);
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

struct Patches {
  template <typename T>
  Patches(const Convolution& convolution, const T* image, bool is_padded)
      : data(reinterpret_cast<const char*>(image)),
        step(sizeof(T)),
        w(convolution.windows),
        channels(convolution.inputs / convolution.groups) {
    strides[3] = convolution.inputs * step;
    for (int axis = 3; axis--;)
      strides[axis] = strides[axis + 1] * (is_padded ? Reach(w[axis]) : w[axis].input);
    // Neighbouring taps may be neighbours in memory too.
    run = convolution.groups == 1 && w[2].dilation == 1 ? channels * w[2].size : channels;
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

  Piece PieceAt(int64_t k) const {
    int64_t offset = k % channels * step, tap = k / channels;
    for (int axis = 3; axis--; tap /= w[axis].size)
      offset += tap % w[axis].size * w[axis].dilation * strides[axis + 1];
    return {offset, run - k % run, false};
  }

  static constexpr bool is_vector = false;
  const char* data;
  int64_t step;
  const Window* w;
  int64_t channels, run;
  int64_t strides[4];  // Of the batch, and of each spatial axis.
};

int64_t Pixels(const Convolution& c) {
  return c.batch * c.windows[0].output * c.windows[1].output * c.windows[2].output;
}
int64_t Taps(const Convolution& c) {
  return c.windows[0].size * c.windows[1].size * c.windows[2].size;
}

// Pads the input first, if there is a place for that.
template <typename T>
Patches PatchesOf(const Threads& threads, const Convolution& convolution, const T* input,
                  void* padded, T filler) {
  if (!padded) return {convolution, input, false};
  const auto& w = convolution.windows;
  const int64_t lines = convolution.batch * Reach(w[0]) * Reach(w[1]);
  InRanges(threads, lines, lines * Reach(w[2]) * convolution.inputs / 8.0,
           [&](int64_t begin, int64_t end) {
             PadLines(convolution, input, static_cast<T*>(padded), filler, {begin, end});
           });
  return {convolution, static_cast<const T*>(padded), true};
}

// With a group for each channel, a product would have one column. `loop` takes a vector of groups.
void ByChannel(const Threads& threads, void (*loop)(const PanelProduct&),
               const Convolution& convolution, const Patches& patches, const Epilogue& epilogue,
               const float* kernel, float* output, void* totals) {
  const int64_t taps = Taps(convolution), channels = convolution.outputs,
                pixels = Pixels(convolution), block_taps = EvenBlock(taps, RunLength(1));
  const LongSums long_sums(Type::kF32, output, totals);
  InRanges(threads, pixels, pixels * channels * taps / 4.0, [&](int64_t begin, int64_t end) {
    int64_t offsets[kMaxBlockRows];
    Piece pieces[kMaxPieces];
    PanelProduct p{};
    p.a = patches.data;
    p.rows = offsets;
    p.c_row = channels * sizeof(float);
    p.c_column = sizeof(float);
    p.columns = channels;
    for (int64_t first = begin; first < end; first += kMaxBlockRows) {
      p.num_rows = std::min(kMaxBlockRows, end - first);
      p.c = reinterpret_cast<char*>(output + first * channels);
      patches.Rows(first, p.num_rows, offsets);
      for (int64_t tap = 0, block = 0; tap < taps; tap += p.depth, ++block) {
        CutIntoPieces(patches, tap, std::min(block_taps, taps - tap), block_taps, pieces, p);
        const bool is_last = tap + p.depth == taps;
        if (kernel) p.panel = reinterpret_cast<const char*>(kernel + tap * channels);
        p.add = tap > 0;
        p.epilogue = is_last ? epilogue : Epilogue{};
        long_sums.BeforeBlock(p, block, is_last);
        loop(p);
      }
    }
  });
}

// The input's pixel that a tap of an output pixel's window lies on, or -1.
int64_t PixelUnder(const Convolution& convolution, int64_t pixel, int64_t tap) {
  int64_t index = 0, stride = 1;
  for (int axis = 3; axis--;) {
    const Window& w = convolution.windows[axis];
    const int64_t at = Unpadded(w, pixel % w.output * w.stride + tap % w.size * w.dilation);
    if (at < 0) return -1;
    index += at * stride;
    stride *= w.input, pixel /= w.output, tap /= w.size;
  }
  return index + pixel * stride;
}

// It is slow, and runs only for a kernel that is not finite.
template <typename T>
void ConvolveSkippingPadding(const Convolution& convolution, const Epilogue& epilogue,
                             const T* input, const T* kernel, T* output) {
  const int64_t outputs = convolution.outputs, filters = outputs / convolution.groups,
                channels = convolution.inputs / convolution.groups;
  for (int64_t i = 0; i < Pixels(convolution) * outputs; ++i) {
    const int64_t filter = i % outputs;
    T sum = PairwiseSum(0, Taps(convolution), [&](int64_t tap) {
      const int64_t pixel = PixelUnder(convolution, i / outputs, tap);
      return PairwiseSum(0, pixel < 0 ? 0 : channels, [&](int64_t channel) {
        return input[pixel * convolution.inputs + filter / filters * channels + channel] *
               kernel[(tap * channels + channel) * outputs + filter];
      });
    });
    if (epilogue.bias) sum += epilogue.bias[filter];
    output[i] = epilogue.rectify && sum <= 0 ? 0 : sum;
  }
}

template <typename T>
void ConvolveAs(const Threads& threads, const Loops& loops, Type type,
                const Convolution& convolution, Padding padding, const Tiling& tiling,
                const Epilogue& epilogue, const T* input, const T* kernel, T* output, void* padded,
                void* totals) {
  constexpr int64_t kWidth = sizeof(T);
  const int64_t groups = convolution.groups, outputs = convolution.outputs,
                filters = outputs / groups, pixels = Pixels(convolution);
  const int64_t k = Taps(convolution) * (convolution.inputs / groups);
  if (!pixels || !outputs) return;
  const auto is_finite = [](T weight) { return std::isfinite(weight); };
  if (padded && padding == Padding::kSkipped &&
      !std::all_of(kernel, kernel + k * outputs, is_finite)) {
    return ConvolveSkippingPadding(convolution, epilogue, input, kernel, output);
  }
  const Patches patches = PatchesOf(threads, convolution, input, padded, T{0});
  if constexpr (std::is_same_v<T, float>) {
    if (groups > 1 && filters == 1 && patches.channels == 1) {
      return ByChannel(threads, loops.multiply_channels, convolution, patches, epilogue, kernel,
                       output, totals);
    }
  }
  const int64_t panels = (filters * kWidth + loops.panel_bytes - 1) / loops.panel_bytes;
  InRanges(threads, pixels, 1.0 * pixels * outputs * k / 50, [&](int64_t begin, int64_t end) {
    Patches left = patches;
    for (int64_t group = 0; group < groups; ++group, left.data += left.channels * kWidth) {
      const int64_t start =
          group * (tiling.is_packed ? panels * k * loops.panel_bytes : filters * kWidth);
      const Matrix right{reinterpret_cast<const char*>(kernel) + start, outputs * kWidth, kWidth};
      const Matrix result{reinterpret_cast<char*>(output + group * filters), outputs * kWidth,
                          kWidth};
      MultiplyBlocks(loops, type, tiling, Shifted(epilogue, group * filters),
                     {type, output, totals}, left, right, result, filters, k, {begin, end},
                     {0, panels});
    }
  });
}

}  // namespace

void ReduceWindows(const Threads& threads, const Loops& loops, Reduction reduction,
                   const Convolution& windows, const float* input, float* output, void* padded,
                   void* totals) {
  const float identity = reduction == Reduction::kSum   ? 0
                         : reduction == Reduction::kMax ? -__builtin_inff()
                                                        : __builtin_inff();
  ByChannel(threads, loops.reduce_channels[static_cast<int>(reduction)], windows,
            PatchesOf(threads, windows, input, padded, identity), {}, nullptr, output, totals);
}

void Convolve(const Threads& threads, const Loops& loops, Type type, const Convolution& convolution,
              Padding padding, const Tiling& tiling, const Epilogue& epilogue, const void* input,
              const void* kernel, void* output, void* padded, void* totals) {
  const auto run = [&](auto zero) {
    using T = decltype(zero);
    ConvolveAs(threads, loops, type, convolution, padding, tiling, epilogue,
               static_cast<const T*>(input), static_cast<const T*>(kernel), static_cast<T*>(output),
               padded, totals);
  };
  type == Type::kF64 ? run(double()) : run(float());
}

}  // namespace rules_jax::native
