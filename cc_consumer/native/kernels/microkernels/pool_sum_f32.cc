#include "cc_consumer/native/kernels/microkernels/pool.h"

namespace rules_jax::native {

const WindowMicrokernel RJ_MICROKERNELS::kPoolSumF32 = MakePool<Reduction::kSum>();

}  // namespace rules_jax::native
