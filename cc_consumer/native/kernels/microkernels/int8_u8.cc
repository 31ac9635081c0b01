#include "cc_consumer/native/kernels/microkernels/int8.h"

namespace rules_jax::native {

// VNNI cannot multiply unsigned bytes by unsigned ones.
const Int8Microkernel RJ_MICROKERNELS::kInt8U8 = MakeInt8<uint8_t>();

}  // namespace rules_jax::native
