#include "cc_consumer/runner/benchmark.h"

#include <algorithm>
#include <chrono>
#include <sstream>
#include <vector>

#include "cc_consumer/internal/errors.h"

namespace rules_jax::runner {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

Result<std::vector<double>> Sample(const std::function<Result<>()>& call,
                                   const std::function<void()>& reset, size_t least_calls,
                                   double least_seconds) {
  std::vector<double> times;
  for (const auto end = Clock::now() + std::chrono::duration<double>(least_seconds);
       times.size() < least_calls || Clock::now() < end;) {
    reset();
    const auto start = Clock::now();
    RJ_RETURN_IF_ERROR(call());
    times.push_back(Microseconds(Clock::now() - start).count());
  }
  return times;
}

}  // namespace

Result<std::string> Benchmark(const std::function<Result<>()>& call,
                              const std::function<void()>& reset, double seconds,
                              size_t least_calls) {
  RJ_RETURN_IF_ERROR(Sample(call, reset, 1, seconds / 10));
  RJ_ASSIGN_OR_RETURN(std::vector<double> times, Sample(call, reset, least_calls, seconds));
  std::sort(times.begin(), times.end());
  std::ostringstream json;
  json << "{\"median_us\": " << times[times.size() / 2]
       << ", \"p99_us\": " << times[times.size() - (times.size() + 99) / 100]
       << ", \"calls\": " << times.size() << "}";
  return json.str();
}

}  // namespace rules_jax::runner
