#include "cc_consumer/native/kernels/microkernels/gemm.h"

namespace rules_jax::native {

const GemmMicrokernelOf<double> RJ_MICROKERNELS::kGemmF64 = MakeGemm<double>();

}  // namespace rules_jax::native
