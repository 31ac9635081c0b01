#include "cc_consumer/native/kernels/microkernels/narrow.h"

namespace rules_jax::native {

const NarrowMicrokernel RJ_MICROKERNELS::kNarrowBf16 = MakeNarrow<Encoding::kBfloat16, 16>();

}  // namespace rules_jax::native
