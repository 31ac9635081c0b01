#include "cc_consumer/native/kernels/microkernels/widen.h"

namespace rules_jax::native {

const WidenMicrokernel RJ_MICROKERNELS::kWidenS8 = {WidenRows<int8_t>};

}  // namespace rules_jax::native
