// The widest arrays of a network lie around its depthwise convolutions. Made a line at a time, they
// stay in the cache.
#include "cc_consumer/native/kernels/depthwise_line.h"
#include "cc_consumer/native/kernels/gemm_convolution.h"

namespace rules_jax::native {
namespace {

constexpr int64_t kWidth = sizeof(float);

// The left side of MultiplyBlocks for the pixels from `start` on.
struct LaterPatches : Patches {
  void Rows(int64_t first, int64_t count, int64_t* offsets) const {
    Patches::Rows(start + first, count, offsets);
  }
  int64_t start;
};

template <typename Left>
void MultiplyLine(const GemmMicrokernel& gemm, const ChainLink& link, const Left& left,
                  int64_t line, float* output) {
  const int64_t pixels = link.shape.windows[2].output, filters = link.shape.outputs;
  const RightSide right{link.tiling, {static_cast<const char*>(link.kernel), 0, 0}};
  const Destination to{{reinterpret_cast<char*>(output), filters * kWidth, kWidth},
                       MovedBy(link.epilogue, line * pixels, 0),
                       {nullptr, output, nullptr},
                       /*subtract=*/false};
  MultiplyBlocks(gemm, link.tiling, left, right, to, filters, Terms(link.shape), {0, pixels},
                 {0, PanelCount(gemm, filters)});
}

}  // namespace

void ConvolveChain(const Threads& threads, const GemmMicrokernelOf<float>& gemm,
                   const DepthwiseMicrokernel& microkernel, const ChainLink& producer,
                   const ChainLink& middle, const ChainLink* consumer, const void* input,
                   void* output, void* padded, void* workspace) {
  const ConvolutionShape& shape = middle.shape;
  const Window down = shape.windows[1], across = shape.windows[2];
  const int64_t channels = shape.outputs, input_floats = across.input * channels,
                output_floats = across.output * channels;
  const Patches patches =
      PatchesOf(threads, producer.shape, static_cast<const float*>(input), padded, 0.f);
  const double nanoseconds = DepthwiseNanoseconds(shape) + GemmNanoseconds(producer.shape);
  const auto convolve = [&](int64_t begin, int64_t end, float* ring) {
    float* const results = ring + down.size * input_floats;
    const DepthwiseLine depthwise{microkernel, shape, middle.epilogue,
                                  static_cast<const float*>(middle.kernel),
                                  PixelOfZeros(shape, results + output_floats)};
    int64_t last_made = -1;
    const auto input_line = [&](int64_t number) {
      float* const place = ring + number % down.size * input_floats;
      if (number <= last_made) return place;
      MultiplyLine(gemm, producer, LaterPatches{patches, number * across.input}, number, place);
      last_made = number;
      return place;
    };
    const DenseLeft left{reinterpret_cast<const char*>(results), channels * kWidth, kWidth,
                         /*is_matvec=*/false};
    const int64_t line_floats = across.output * (consumer ? consumer->shape.outputs : channels);
    for (int64_t line = begin; line < end; ++line) {
      float* const to = static_cast<float*>(output) + line * line_floats;
      depthwise.Convolve(line, input_line, consumer ? results : to);
      if (consumer) MultiplyLine(gemm, *consumer, left, line, to);
    }
  };
  ParallelForWithWorkspace(threads, Lines(shape), nanoseconds, workspace,
                           down.size * input_floats + output_floats + channels, convolve);
}

}  // namespace rules_jax::native
