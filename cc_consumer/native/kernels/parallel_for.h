#pragma once

#include <stdint.h>

#include <algorithm>

#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/kernels/threads.h"
#include "cc_consumer/native/pool.h"
#include "cc_consumer/native/shared/constants.h"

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

// The same for function(begin, end, part), where each range has its own part of `workspace`. That
// holds `floats` for each thread, rounded up to kAlignment.
template <typename Function>
void ParallelForWithWorkspace(const Threads& threads, int64_t count, double nanoseconds,
                              void* workspace, int64_t floats, const Function& function) {
  constexpr int64_t kRounding = kAlignment / sizeof(float);
  const int64_t parts = threads.count, step = (floats + kRounding - 1) / kRounding * kRounding;
  ParallelFor(threads, parts, count > 1 ? nanoseconds : 0, [&](int64_t first, int64_t last) {
    function(count * first / parts, count * last / parts,
             static_cast<float*>(workspace) + first * step);
  });
}

}  // namespace rules_jax::native
