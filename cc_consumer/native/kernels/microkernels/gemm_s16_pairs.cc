#include "cc_consumer/native/kernels/microkernels/gemm.h"
#include RJ_MULTIPLY_PAIRS_H

namespace rules_jax::native {
namespace {

struct PairMultiplier {
  static Vector<uint32_t> Times(uint32_t pair, Vector<uint32_t> pairs) {
    return MultiplyPairs(pair + Vector<uint32_t>{}, pairs);
  }
};

}  // namespace

const GemmMicrokernelOf<uint32_t> RJ_MICROKERNELS::kGemmS16Pairs =
    MakeGemm<uint32_t, PairMultiplier>();

}  // namespace rules_jax::native
