#include <immintrin.h>

#include <type_traits>

#include "cc_consumer/native/kernels/microkernels.h"

#define RJ_TARGET [[gnu::target("avx2,fma")]]

namespace rules_jax::native {
namespace {

constexpr int64_t kVectorBytes = 32;

template <typename Pairs>
RJ_TARGET inline Pairs MultiplyPairs(Pairs a, Pairs b) {
  return (Pairs)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

#include "cc_consumer/native/kernels/microkernels/gemm.h"
#include "cc_consumer/native/kernels/microkernels/reduce.h"

}  // namespace

const Loops kLoopsV3 = kLoops;

}  // namespace rules_jax::native
