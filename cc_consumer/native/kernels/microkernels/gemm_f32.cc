#include "cc_consumer/native/kernels/microkernels/gemm.h"

namespace rules_jax::native {

const GemmMicrokernelOf<float> RJ_MICROKERNELS::kGemmF32 = MakeGemm<float>();

}  // namespace rules_jax::native
