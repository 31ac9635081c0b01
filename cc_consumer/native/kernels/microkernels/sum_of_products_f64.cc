#include "cc_consumer/native/kernels/microkernels/reduce.h"

namespace rules_jax::native {

const ReduceMicrokernel RJ_MICROKERNELS::kSumOfProductsF64 =
    MakeReduce<Reduction::kSumOfProducts, double>();

}  // namespace rules_jax::native
