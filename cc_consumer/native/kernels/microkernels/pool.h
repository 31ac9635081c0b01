// The microkernel of pooling.
#pragma once

#include "cc_consumer/native/kernels/microkernels/combine.h"
#include "cc_consumer/native/kernels/microkernels/results.h"
#include "cc_consumer/native/kernels/microkernels/window.h"

namespace rules_jax::native {
namespace {

template <Reduction kKind>
struct Pooling {
  template <typename Value, int kPixels>
  static void Tile(const Block& block, const char* const (&a)[kPixels], char* c, int64_t at) {
    // Taking away 0 makes a vector of a float, and keeps the sign of -0.
    const Vector<float> zero = {};
    Vector<float> all[kPixels];
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) all[i] = Read<Value>(a[i] + block.runs[0].offset + at) - zero;
    for (int64_t tap = 1; tap < block.num_runs; ++tap) {
#pragma GCC unroll 6
      for (int i = 0; i < kPixels; ++i)
        all[i] = Combine<kKind>(all[i], Read<Value>(a[i] + block.runs[tap].offset + at) - zero);
    }
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) {
      char* to = c + i * block.c_row + at;
      Vector<float> result = all[i];
      if (block.accumulate) {
        result = Combine<kKind>(result, Read<Value>(to) - zero);
      } else if (kKind == Reduction::kSum) {
        result += zero;  // JAX's sum starts from 0, so that of negative zeros is positive.
      }
      memcpy(to, &result, sizeof(Value));
    }
  }
};

template <Reduction kKind>
constexpr WindowMicrokernel MakePool() {
  WindowMicrokernel pool{kIdentity<kKind>, ForEachPixel<Pooling<kKind>>, nullptr};
  if constexpr (kKind == Reduction::kSum) pool.update_totals = UpdateTotalsOf<float>;
  return pool;
}

}  // namespace
}  // namespace rules_jax::native
