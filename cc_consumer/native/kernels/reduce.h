#pragma once

#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/threads.h"

namespace rules_jax::native {

// Over the middle of [outer, length, inner]. Only a sum of products reads `second`.
void Reduce(const Threads& threads, const ReduceMicrokernel& microkernel, int64_t outer,
            int64_t length, int64_t inner, const void* first, const void* second, void* output);

}  // namespace rules_jax::native
