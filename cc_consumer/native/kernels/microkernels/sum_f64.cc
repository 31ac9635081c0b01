#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kSumF64 = MakeReduce<Reduction::kSum, double>();

}  // namespace rules_jax::native
