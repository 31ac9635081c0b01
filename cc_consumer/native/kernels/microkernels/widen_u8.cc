#include "cc_consumer/native/kernels/microkernels/widen.h"

namespace rules_jax::native {

const WidenMicrokernel RJ_MICROKERNELS::kWidenU8 = {WidenRows<uint8_t>};

}  // namespace rules_jax::native
