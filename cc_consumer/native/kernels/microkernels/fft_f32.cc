#include "cc_consumer/native/kernels/microkernels/fft.h"

namespace rules_jax::native {

const FftMicrokernel RJ_MICROKERNELS::kFftF32 = MakeFft<float>();

}  // namespace rules_jax::native
