#include <immintrin.h>

#include <type_traits>

#include "cc_consumer/native/kernels/microkernels.h"

#define RJ_TARGET [[gnu::target("sse4.2")]]

namespace rules_jax::native {
namespace {

constexpr int64_t kVectorBytes = 16;

template <typename Pairs>
RJ_TARGET inline Pairs MultiplyPairs(Pairs a, Pairs b) {
  return (Pairs)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

#include "cc_consumer/native/kernels/microkernels/gemm.h"
#include "cc_consumer/native/kernels/microkernels/reduce.h"

}  // namespace

const Loops kLoopsV2 = kLoops;

}  // namespace rules_jax::native
