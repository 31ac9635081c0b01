#include "cc_consumer/native/kernels/microkernels/pool.h"

namespace rules_jax::native {

const WindowMicrokernel RJ_MICROKERNELS::kPoolMaxF32 = MakePool<Reduction::kMax>();

}  // namespace rules_jax::native
