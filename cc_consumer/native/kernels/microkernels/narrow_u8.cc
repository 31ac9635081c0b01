#include "cc_consumer/native/kernels/microkernels/narrow.h"

namespace rules_jax::native {

const NarrowMicrokernel RJ_MICROKERNELS::kNarrowU8 = MakeNarrow<Encoding::kUnsigned, 8>();

}  // namespace rules_jax::native
