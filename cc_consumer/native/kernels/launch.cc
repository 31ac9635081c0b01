#include "cc_consumer/native/kernels/launch.h"

#include "cc_consumer/native/kernels/parallel_for.h"

namespace rules_jax::native {

void LaunchGroups(const Threads& threads, Kernel* kernel, const KernelArgument* arguments,
                  size_t num_arguments, const Workgroup& count) {
  // XLA splits only kernels that are worth it.
  ParallelFor(threads, count.x * count.y * count.z, 1e9, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) {
      const Workgroup index{i % count.x, i / count.x % count.y, i / count.x / count.y};
      const KernelFrame frame{&count, &index, num_arguments, arguments};
      kernel(&frame);
    }
  });
}

void ShareLoops(const Threads& threads, Loops* loops, void* const* buffers, const int64_t* sizes,
                int64_t nanoseconds) {
  ParallelFor(
      threads, threads.count, static_cast<double>(nanoseconds),
      [&](int64_t begin, int64_t end) { loops(buffers, sizes, begin, end, threads.count); });
}

}  // namespace rules_jax::native
