#pragma once

#include <functional>
#include <string>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Times `call` for about a second, and returns {"median_us": ..., "p99_us": ..., "calls": ...}.
Result<std::string> Benchmark(const std::function<Result<>()>& call);

}  // namespace rules_jax::runner
