// In one dimension, F(2, 3) finds two outputs from the inputs d and the taps g with four products:
//
//   m = (d0 - d2, d1 + d2, d2 - d1, d1 - d3) * (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2)
//   y = (m0 + m1 + m2, m1 - m2 - m3)
//
// In two dimensions each of the three transforms goes down the columns and then along the rows.
#include "cc_consumer/native/kernels/microkernels/vector.h"

namespace rules_jax::native {
namespace {

using Floats = Vector<float>;
constexpr int64_t kLanes = kLanesOf<float>;

struct Four {
  Floats at[4];
};

inline Four OfInputs(Floats d0, Floats d1, Floats d2, Floats d3) {
  return {{d0 - d2, d1 + d2, d2 - d1, d1 - d3}};
}

inline Four OfTaps(Floats g0, Floats g1, Floats g2) {
  const Floats ends = g0 + g2;
  return {{g0, (ends + g1) * 0.5f, (ends - g1) * 0.5f, g2}};
}

inline void StoreRow(const Four& row, float* to, int64_t matrix_step) {
#pragma GCC unroll 4
  for (int x = 0; x < 4; ++x) Store<float>(to + x * matrix_step, row.at[x]);
}

void TransformInput(const float* const* pixels, int64_t channels, float* to, int64_t matrix_step) {
  for (int64_t next = 0; next < channels; next += kLanes) {
    // The last vector overlaps the one before.
    const int64_t at = next + kLanes <= channels ? next : channels - kLanes;
    const auto pixel = [&](int y, int x) { return Load<float>(pixels[4 * y + x] + at); };
    Four down[4];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x)
      down[x] = OfInputs(pixel(0, x), pixel(1, x), pixel(2, x), pixel(3, x));
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      StoreRow(OfInputs(down[0].at[y], down[1].at[y], down[2].at[y], down[3].at[y]),
               to + 4 * y * matrix_step + at, matrix_step);
    }
  }
}

void TransformKernel(const float* panel, int64_t tap_step, int64_t depth, float* to,
                     int64_t matrix_step) {
  for (int64_t at = 0; at < depth * kVectorsPerPanel * kLanes; at += kLanes) {
    const auto tap = [&](int y, int x) { return Load<float>(panel + (3 * y + x) * tap_step + at); };
    Four down[3];
#pragma GCC unroll 3
    for (int x = 0; x < 3; ++x) down[x] = OfTaps(tap(0, x), tap(1, x), tap(2, x));
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      StoreRow(OfTaps(down[0].at[y], down[1].at[y], down[2].at[y]), to + 4 * y * matrix_step + at,
               matrix_step);
    }
  }
}

bool TransformOutput(const float* from, int64_t matrix_step, int64_t channels,
                     float* const* pixels) {
  Floats all = {};  // It is not finite once a result is not.
  for (int64_t at = 0; at < channels; at += kLanes) {
    const auto product = [&](int y, int x) {
      return Load<float>(from + (4 * y + x) * matrix_step + at);
    };
    Four rows[2];
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      rows[0].at[x] = product(0, x) + (product(1, x) + product(2, x));
      rows[1].at[x] = (product(1, x) - product(2, x)) - product(3, x);
    }
#pragma GCC unroll 4
    for (int pixel = 0; pixel < 4; ++pixel) {
      if (!pixels[pixel]) continue;
      const Floats* m = rows[pixel / 2].at;
      const Floats result = pixel % 2 ? (m[1] - m[2]) - m[3] : m[0] + (m[1] + m[2]);
      all += result * 0.0f;
      if (at + kLanes <= channels) {
        Store<float>(pixels[pixel] + at, result);
      } else {
        const Floats part = result;
        memcpy(pixels[pixel] + at, &part, (channels - at) * sizeof(float));
      }
    }
  }
  bool is_finite = true;
  for (int lane = 0; lane < kLanes; ++lane) is_finite &= all[lane] == 0;
  return is_finite;
}

}  // namespace

const WinogradMicrokernel RJ_MICROKERNELS::kWinogradF32 = {TransformInput, TransformKernel,
                                                           TransformOutput};

}  // namespace rules_jax::native
