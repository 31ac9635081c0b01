// What --dump_values and --stop_at_nan do with the values of a function, whoever computes them.
#pragma once

#include <chrono>
#include <optional>

#include "cc_consumer/runner/nan_watch.h"
#include "cc_consumer/runner/value_dump.h"

namespace rules_jax::runner {

class Observer {
 public:
  explicit Observer(const Options& options) : options_(options) {}

  Result<> Begin();
  // `path` is JAX's scopes and then its primitive, from which this fills in those two fields.
  Result<> See(Intermediate value, const std::string& path);
  // `outcome` is that of the run. `results` has the number of each output's value.
  Result<> End(Result<> outcome, const std::vector<TensorSpec>& outputs,
               const std::vector<int64_t>& results);

 private:
  using Clock = std::chrono::steady_clock;

  const Options& options_;
  std::optional<ValueDump> dump_;
  std::optional<NanWatch> watch_;
  Clock::time_point last_heard_ = Clock::now();
};

}  // namespace rules_jax::runner
