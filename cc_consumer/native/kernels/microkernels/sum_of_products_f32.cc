#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kSumOfProductsF32 =
    MakeReduce<Reduction::kSumOfProducts, float>();

}  // namespace rules_jax::native
