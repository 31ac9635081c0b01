#include "cc_consumer/native/kernels/microkernels/fft.h"

namespace rules_jax::native {

const FftMicrokernel RJ_MICROKERNELS::kFftF64 = MakeFft<double>();

}  // namespace rules_jax::native
