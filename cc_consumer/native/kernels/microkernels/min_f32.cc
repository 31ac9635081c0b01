#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kMinF32 = MakeReduce<Reduction::kMin, float>();

}  // namespace rules_jax::native
