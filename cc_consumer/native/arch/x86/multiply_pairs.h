#pragma once

#include <immintrin.h>

namespace rules_jax::native {

// Each 32-bit lane holds two signed 16-bit numbers. Multiplies those, and adds the two products.
template <typename Pairs>
static inline Pairs MultiplyPairs(Pairs a, Pairs b) {
  if constexpr (sizeof(Pairs) == 64) {
    return (Pairs)_mm512_madd_epi16((__m512i)a, (__m512i)b);
  } else if constexpr (sizeof(Pairs) == 32) {
    return (Pairs)_mm256_madd_epi16((__m256i)a, (__m256i)b);
  } else {
    return (Pairs)_mm_madd_epi16((__m128i)a, (__m128i)b);
  }
}

}  // namespace rules_jax::native
