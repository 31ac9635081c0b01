#include "cc_consumer/native/kernels/microkernels/narrow.h"

namespace rules_jax::native {

const NarrowMicrokernel RJ_MICROKERNELS::kNarrowS4 = MakeNarrow<Encoding::kSigned, 4>();

}  // namespace rules_jax::native
