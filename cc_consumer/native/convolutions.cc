// A convolution is a product whose left side has a row for each output pixel. Those rows are read
// where they lie in the input, once that is padded.
#include "cc_consumer/native/blocks.h"
#include "cc_consumer/native/parallel.h"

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
void PadLines(const Convolution& convolution, const float* input, float* padded, float filler,
              Range lines) {
  const auto& w = convolution.windows;
  const int64_t pixel = convolution.inputs, reach = Reach(w[2]);
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const int64_t plane = line / Reach(w[1]);
    const int64_t z = Unpadded(w[0], plane % Reach(w[0])), y = Unpadded(w[1], line % Reach(w[1]));
    float* to = padded + line * reach * pixel;
    const bool is_inside = z >= 0 && y >= 0;
    const float* from =
        is_inside
            ? input + ((plane / Reach(w[0]) * w[0].input + z) * w[1].input + y) * w[2].input * pixel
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
  Patches(const Convolution& convolution, const float* image, bool is_padded)
      : data(reinterpret_cast<const char*>(image)),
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

  int64_t Pieces(int64_t k, int64_t depth, Piece* pieces) const {
    int64_t count = 0;
    for (const int64_t end = k + depth; k < end && count < kMaxPieces;
         k += pieces[count++].length) {
      int64_t offset = k % channels * step, tap = k / channels;
      for (int axis = 3; axis--; tap /= w[axis].size)
        offset += tap % w[axis].size * w[axis].dilation * strides[axis + 1];
      pieces[count] = {offset, std::min(run - k % run, end - k)};
    }
    return count;
  }

  static constexpr int64_t step = sizeof(float);
  static constexpr bool is_vector = false;
  const char* data;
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
Patches PatchesOf(const Threads& threads, const Convolution& convolution, const float* input,
                  float* padded, float filler) {
  if (!padded) return {convolution, input, false};
  const auto& w = convolution.windows;
  const int64_t lines = convolution.batch * Reach(w[0]) * Reach(w[1]);
  InRanges(threads, lines, lines * Reach(w[2]) * convolution.inputs / 8.0,
           [&](int64_t begin, int64_t end) {
             PadLines(convolution, input, padded, filler, {begin, end});
           });
  return {convolution, padded, true};
}

// With a group for each channel, a product would have one column. `loop` takes a vector of groups.
void ByChannel(const Threads& threads, void (*loop)(const PanelProduct&),
               const Convolution& convolution, const Patches& patches, const Epilogue& epilogue,
               const float* kernel, float* output) {
  const int64_t taps = Taps(convolution), channels = convolution.outputs,
                pixels = Pixels(convolution);
  InRanges(threads, pixels, pixels * channels * taps / 4.0, [&](int64_t begin, int64_t end) {
    int64_t offsets[kMaxBlockRows];
    Piece pieces[kMaxPieces];
    PanelProduct p{};
    p.a = patches.data;
    p.rows = offsets;
    p.pieces = pieces;
    p.c_row = channels * Patches::step;
    for (int64_t first = begin; first < end; first += kMaxBlockRows) {
      p.num_rows = std::min(kMaxBlockRows, end - first);
      p.c = reinterpret_cast<char*>(output + first * channels);
      patches.Rows(first, p.num_rows, offsets);
      for (int64_t tap = 0; tap < taps; tap += p.num_pieces) {
        p.num_pieces = patches.Pieces(tap, taps - tap, pieces);
        if (kernel) p.panel = reinterpret_cast<const char*>(kernel + tap * channels);
        p.add = tap > 0;
        p.epilogue = tap + p.num_pieces < taps ? Epilogue{} : epilogue;
        loop(p);
      }
    }
  });
}

}  // namespace

void ReduceWindows(const Threads& threads, const Loops& loops, Reduction reduction,
                   const Convolution& windows, const float* input, float* output, float* padded) {
  const float identity = reduction == Reduction::kSum   ? 0
                         : reduction == Reduction::kMax ? -__builtin_inff()
                                                        : __builtin_inff();
  ByChannel(threads, loops.reduce_channels[static_cast<int>(reduction)], windows,
            PatchesOf(threads, windows, input, padded, identity), {}, nullptr, output);
}

void Convolve(const Threads& threads, const Loops& loops, const Convolution& convolution,
              const Tiling& tiling, const Epilogue& epilogue, const float* input,
              const float* kernel, float* output, float* padded) {
  const int64_t groups = convolution.groups, outputs = convolution.outputs,
                filters = outputs / groups;
  const int64_t pixels = Pixels(convolution);
  if (!pixels || !outputs) return;
  const Patches patches = PatchesOf(threads, convolution, input, padded, 0);
  if (groups > 1 && filters == 1 && patches.channels == 1) {
    return ByChannel(threads, loops.multiply_channels, convolution, patches, epilogue, kernel,
                     output);
  }
  const int64_t k = Taps(convolution) * patches.channels;
  const int64_t panels = (filters * Patches::step + loops.panel_bytes - 1) / loops.panel_bytes;
  InRanges(threads, pixels, 1.0 * pixels * outputs * k / 50, [&](int64_t begin, int64_t end) {
    Patches left = patches;
    for (int64_t group = 0; group < groups; ++group, left.data += left.channels * Patches::step) {
      const int64_t start =
          group * (tiling.is_packed ? panels * k * loops.panel_bytes : filters * Patches::step);
      const Matrix right{reinterpret_cast<const char*>(kernel) + start, outputs * Patches::step,
                         Patches::step};
      const Matrix result{reinterpret_cast<char*>(output + group * filters),
                          outputs * Patches::step, Patches::step};
      MultiplyBlocks(loops, Type::kF32, tiling, Shifted(epilogue, group * filters), left, right,
                     result, filters, k, {begin, end}, {0, panels});
    }
  });
}

}  // namespace rules_jax::native
