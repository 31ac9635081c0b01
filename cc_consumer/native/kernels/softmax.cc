#include "cc_consumer/native/kernels/attention.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

void Softmax(const Threads& threads, const SoftmaxMicrokernel& microkernel, int64_t rows,
             int64_t length, const void* input, void* output) {
  ParallelFor(threads, rows, rows * length / 4.0, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin * length; at < end * length; at += length) {
      microkernel.softmax(static_cast<const float*>(input) + at, static_cast<float*>(output) + at,
                          length);
    }
  });
}

}  // namespace rules_jax::native
