#pragma once

#include <stdint.h>
#include <string.h>

namespace rules_jax::native {

// Transposes 4 by 4 four-byte elements. The steps are from one row to the next, in bytes.
static inline void Transpose4x4(const char* from, int64_t from_step, char* to, int64_t to_step) {
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) memcpy(to + j * to_step + i * 4, from + i * from_step + j * 4, 4);
  }
}

}  // namespace rules_jax::native
