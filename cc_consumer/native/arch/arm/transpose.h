#pragma once

#include <arm_neon.h>
#include <stdint.h>

namespace rules_jax::native {

// Transposes 4 by 4 four-byte elements. The steps are from one row to the next, in bytes.
static inline void Transpose4x4(const char* from, int64_t from_step, char* to, int64_t to_step) {
  const auto row = [&](int i) {
    return vreinterpretq_u32_u8(vld1q_u8(reinterpret_cast<const uint8_t*>(from + i * from_step)));
  };
  const uint32x4x2_t even = vzipq_u32(row(0), row(2)), odd = vzipq_u32(row(1), row(3));
#pragma GCC unroll 2
  for (int half = 0; half < 2; ++half) {
    const uint32x4x2_t columns = vzipq_u32(even.val[half], odd.val[half]);
    auto* first = reinterpret_cast<uint8_t*>(to + 2 * half * to_step);
    vst1q_u8(first, vreinterpretq_u8_u32(columns.val[0]));
    vst1q_u8(first + to_step, vreinterpretq_u8_u32(columns.val[1]));
  }
}

}  // namespace rules_jax::native
