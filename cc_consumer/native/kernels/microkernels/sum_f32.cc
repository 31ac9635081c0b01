#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kSumF32 = MakeReduce<Reduction::kSum, float>();

}  // namespace rules_jax::native
