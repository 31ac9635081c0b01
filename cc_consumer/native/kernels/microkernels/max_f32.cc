#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kMaxF32 = MakeReduce<Reduction::kMax, float>();

}  // namespace rules_jax::native
