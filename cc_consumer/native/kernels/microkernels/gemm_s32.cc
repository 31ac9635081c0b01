#include "cc_consumer/native/kernels/microkernels/gemm.h"

namespace rules_jax::native {

// It is unsigned, so that overflow wraps as in XLA.
const GemmMicrokernelOf<uint32_t> RJ_MICROKERNELS::kGemmS32 = MakeGemm<uint32_t>();

}  // namespace rules_jax::native
