#pragma once

#include <stdint.h>

#include <algorithm>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/threads.h"
#include "cc_consumer/native/pool.h"

namespace rules_jax::native {

// Calls function(begin, end) on ranges that make up [0, count). Each has enough of `nanoseconds`, a
// rough guess of the whole, to be worth handing to a thread.
template <typename Function>
void ParallelFor(const Threads& threads, int64_t count, double nanoseconds,
                 const Function& function) {
  constexpr double kLeastWorthwhile = 4000;
  const int ranges =
      threads.pool
          ? std::min<double>({1.0 * threads.count, 1.0 * count, nanoseconds / kLeastWorthwhile})
          : 1;
  if (ranges < 2) return function(int64_t{0}, count);
  auto run = [&](int i) {
    const FloatMode float_mode;
    function(count * i / ranges, count * (i + 1) / ranges);
  };
  const auto task = [](void* argument, int i) { (*static_cast<decltype(run)*>(argument))(i); };
  threads.pool->parallel_for(threads.pool->context, ranges, task, &run);
}

}  // namespace rules_jax::native
