#include "cc_consumer/native/kernels/microkernels.h"
#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {
namespace {

template <typename T, typename Loop>
void ReduceEach(const Threads& threads, Loop* reduce, int64_t outer, int64_t length, int64_t inner,
                const T* first, const T* second, T* output) {
  const int64_t size = length * inner;
  InRanges(threads, outer, outer * size / 16.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      reduce(first + i * size, second + i * size, length, inner, output + i * inner);
  });
}

}  // namespace

void Reduce(const Threads& threads, const Loops& loops, Reduction reduction, int64_t outer,
            int64_t length, int64_t inner, const float* first, const float* second, float* output) {
  ReduceEach(threads, loops.reduce[static_cast<int>(reduction)], outer, length, inner, first,
             second, output);
}

void Reduce(const Threads& threads, const Loops& loops, Reduction reduction, int64_t outer,
            int64_t length, int64_t inner, const double* first, const double* second,
            double* output) {
  ReduceEach(threads, loops.sum_doubles[static_cast<int>(reduction)], outer, length, inner, first,
             second, output);
}

}  // namespace rules_jax::native
