#include "cc_consumer/native/kernels/microkernels/pool.h"

namespace rules_jax::native {

const WindowMicrokernel RJ_MICROKERNELS::kPoolMinF32 = MakePool<Reduction::kMin>();

}  // namespace rules_jax::native
