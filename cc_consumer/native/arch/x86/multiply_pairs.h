#pragma once

#include <immintrin.h>

namespace rules_jax::native {

// Each 32-bit lane holds two signed 16-bit numbers. Adds both their products to `sums`.
template <typename Pairs>
static inline Pairs AddPairProducts(Pairs sums, Pairs a, Pairs b) {
  if constexpr (sizeof(Pairs) == 64) {
    sums += (Pairs)_mm512_madd_epi16((__m512i)a, (__m512i)b);
  } else if constexpr (sizeof(Pairs) == 32) {
    sums += (Pairs)_mm256_madd_epi16((__m256i)a, (__m256i)b);
  } else {
    sums += (Pairs)_mm_madd_epi16((__m128i)a, (__m128i)b);
  }
  // Otherwise g++ regroups the sums of several terms, and runs out of registers.
  __asm__("" : "+v"(sums));
  return sums;
}

// The same with four bytes in each lane. It needs AVX-512 VNNI, and is in assembly
// so that the compiler need not be allowed to use that elsewhere.
template <typename Quads>
static inline Quads AddQuadProducts(Quads sums, Quads unsigned_bytes, Quads signed_bytes) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
  return sums;
}

}  // namespace rules_jax::native
