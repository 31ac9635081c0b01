// Each input vector is loaded once for all the windows in a tile that cover it.
#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

template <int kWidth, int kStride>
void Slide(const DepthwiseTile& shared) {
  constexpr int kPixels = DepthwiseTile::kPixels, kReach = (kPixels - 1) * kStride + kWidth;
  const DepthwiseTile tile = shared;  // Which no store can change.
  const int64_t channels = tile.channels, last = channels - kLanesOf<float>;
  for (int64_t next = 0; next < channels; next += kLanesOf<float>) {
    const int64_t at = next < last ? next : last;  // The last vector overlaps the one before.
    Vector<float> sums[kPixels] = {};
    for (int64_t row = 0; row < tile.height; ++row) {
      Vector<float> weights[kWidth];
#pragma GCC unroll 7
      for (int tap = 0; tap < kWidth; ++tap)
        weights[tap] = Load<float>(tile.kernel + (row * kWidth + tap) * channels + at);
#pragma GCC unroll 21
      for (int x = 0; x < kReach; ++x) {
        const Vector<float> input = Load<float>(tile.inputs[row * kReach + x] + at);
#pragma GCC unroll 8
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          const int tap = x - pixel * kStride;
          if (tap >= 0 && tap < kWidth) sums[pixel] += input * weights[tap];
        }
      }
    }
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      if (pixel < tile.pixels) Store<float>(tile.output + pixel * channels + at, sums[pixel]);
    }
  }
}

void ConvolveTile(const DepthwiseTile& tile) {
  static constexpr decltype(&Slide<3, 1>) kByWidthAndStride[3][2] = {
      {Slide<3, 1>, Slide<3, 2>}, {Slide<5, 1>, Slide<5, 2>}, {Slide<7, 1>, Slide<7, 2>}};
  kByWidthAndStride[tile.width / 2 - 1][tile.stride - 1](tile);
}

}  // namespace

const DepthwiseMicrokernel RJ_MICROKERNELS::kSlidingDepthwiseF32 = {ConvolveTile};

}  // namespace rules_jax::native
