#include "cc_consumer/runner/observer.h"

#include <iostream>

#include "cc_consumer/internal/errors.h"

namespace rules_jax::runner {

Result<> Observer::Begin() {
  if (options_.stop_at_nan) watch_.emplace();
  return options_.dump_values.empty() ? Result<>() : dump_.emplace(options_).Begin();
}

Result<> Observer::See(Intermediate value, const std::string& path) {
  if (const size_t slash = path.rfind('/'); !value.is_input()) {
    value.primitive = path.substr(slash + 1);
    value.scope = path.substr(0, slash == path.npos ? 0 : slash);
  }
  if (Clock::now() - last_heard_ >= std::chrono::seconds(10)) {
    last_heard_ = Clock::now();
    std::cerr << "still running, at value " << value.number << " from "
              << (value.source.empty() ? value.name : BothLines(value.source, value.library_source))
              << "\n";
  }
  if (dump_) {
    RJ_RETURN_IF_ERROR(dump_->Add(value));
  }
  return watch_ ? watch_->Check(value) : Result<>();
}

Result<> Observer::End(Result<> outcome, const std::vector<TensorSpec>& outputs,
                       const std::vector<int64_t>& results) {
  if (outcome.ok() && watch_) outcome = watch_->CheckResults(results);
  const Result<> indexed = dump_ ? dump_->End(outcome.ok(), outputs, results) : Result<>();
  return outcome.ok() ? indexed : outcome;
}

}  // namespace rules_jax::runner
