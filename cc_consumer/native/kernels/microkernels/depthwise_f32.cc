#include "cc_consumer/native/kernels/microkernels/results.h"
#include "cc_consumer/native/kernels/microkernels/window.h"

namespace rules_jax::native {
namespace {

struct Depthwise {
  template <typename Value, int kPixels>
  static void Tile(const Block& block, const char* const (&a)[kPixels], char* c, int64_t at) {
    Value sums[kPixels] = {};
    for (int64_t tap = 0; tap < block.num_runs; ++tap) {
      const Value weight = Read<Value>(block.panel + tap * block.c_row + at);
#pragma GCC unroll 6
      for (int i = 0; i < kPixels; ++i)
        sums[i] += Read<Value>(a[i] + block.runs[tap].offset + at) * weight;
    }
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i)
      StoreSums(sums[i], block.accumulate, /*subtract=*/false, c + i * block.c_row + at);
  }
};

}  // namespace

const WindowMicrokernel RJ_MICROKERNELS::kDepthwiseF32 = {0, ForEachPixel<Depthwise>,
                                                          UpdateTotalsOf<float>};

}  // namespace rules_jax::native
