#pragma once

#include <arm_neon.h>

namespace rules_jax::native {

// Each 32-bit lane holds two signed 16-bit numbers. Adds both their products to `sums`.
template <typename Pairs>
static inline Pairs AddPairProducts(Pairs sums, Pairs a, Pairs b) {
  const int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
  return sums + (Pairs)vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)),
                                  vmull_high_s16(left, right));
}

}  // namespace rules_jax::native
