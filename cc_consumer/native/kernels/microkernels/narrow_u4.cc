#include "cc_consumer/native/kernels/microkernels/narrow.h"

namespace rules_jax::native {

const NarrowMicrokernel RJ_MICROKERNELS::kNarrowU4 = MakeNarrow<Encoding::kUnsigned, 4>();

}  // namespace rules_jax::native
