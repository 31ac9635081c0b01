#include "cc_consumer/native/kernels/microkernels/narrow.h"

namespace rules_jax::native {

const NarrowMicrokernel RJ_MICROKERNELS::kNarrowS8 = MakeNarrow<Encoding::kSigned, 8>();

}  // namespace rules_jax::native
