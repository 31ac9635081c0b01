#pragma once

#include <functional>
#include <string>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Times `call` for about `seconds`, and returns {"median_us": ..., "p99_us": ..., "calls": ...}.
// `reset` comes before each call, and is not timed.
Result<std::string> Benchmark(const std::function<Result<>()>& call,
                              const std::function<void()>& reset, double seconds,
                              size_t least_calls);

}  // namespace rules_jax::runner
