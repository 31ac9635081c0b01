#include <immintrin.h>

#include <type_traits>

#include "cc_consumer/native/kernels/microkernels.h"

#define RJ_TARGET [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma")]]

namespace rules_jax::native {
namespace {

constexpr int64_t kVectorBytes = 64;

template <typename Pairs>
RJ_TARGET inline Pairs MultiplyPairs(Pairs a, Pairs b) {
  return (Pairs)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

#include "cc_consumer/native/kernels/microkernels/gemm.h"
#include "cc_consumer/native/kernels/microkernels/reduce.h"

}  // namespace

const Loops kLoopsV4 = kLoops;

}  // namespace rules_jax::native
