#include "cc_consumer/native/kernels/reduce.h"

#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

void Reduce(const Threads& threads, const ReduceMicrokernel& microkernel, int64_t outer,
            int64_t length, int64_t inner, const void* first, const void* second, void* output) {
  const int64_t output_bytes = inner * microkernel.element_bytes,
                input_bytes = length * output_bytes;
  ParallelFor(threads, outer, outer * length * inner / 16.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      microkernel.reduce(static_cast<const char*>(first) + i * input_bytes,
                         static_cast<const char*>(second) + i * input_bytes, length, inner,
                         static_cast<char*>(output) + i * output_bytes);
    }
  });
}

}  // namespace rules_jax::native
