// The directory that --dump_values writes. docs/formats.md defines its index.
#pragma once

#include <set>

#include "cc_consumer/runner/intermediate.h"
#include "cc_consumer/runner/options.h"
#include "cc_consumer/signature.h"

namespace rules_jax::runner {

class ValueDump {
 public:
  explicit ValueDump(const Options& options) : options_(options) {}

  // Removes an earlier dump, whose files would pass for this one's.
  Result<> Begin();
  Result<> Add(const Intermediate& value);
  // Writes the index. `results` has the number of each output's value.
  Result<> End(bool is_complete, const std::vector<TensorSpec>& outputs,
               const std::vector<int64_t>& results);

 private:
  bool Wants(const Intermediate& value);

  const Options& options_;
  std::vector<std::string> entries_;
  uint64_t bytes_ = 0;
  bool has_match_ = false;
  std::set<std::string> operations_seen_;
};

}  // namespace rules_jax::runner
