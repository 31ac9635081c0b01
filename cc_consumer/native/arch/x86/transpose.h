#pragma once

#include <stdint.h>
#include <xmmintrin.h>

namespace rules_jax::native {

// Transposes 4 by 4 four-byte elements. The steps are from one row to the next, in bytes.
static inline void Transpose4x4(const char* from, int64_t from_step, char* to, int64_t to_step) {
  __m128 rows[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i)
    rows[i] = _mm_loadu_ps(reinterpret_cast<const float*>(from + i * from_step));
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) _mm_storeu_ps(reinterpret_cast<float*>(to + i * to_step), rows[i]);
}

}  // namespace rules_jax::native
