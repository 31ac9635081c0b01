#pragma once

#include <map>
#include <unordered_set>

#include "cc_consumer/runner/intermediate.h"

namespace rules_jax::runner {

// Fails at the first NaN or infinity that the program did not ask for. Those in constants are
// deliberate, like the -inf of a mask, and so is an infinity that merely follows from one.
class NanWatch {
 public:
  Result<> Check(const Intermediate& value);
  Result<> CheckResults(const std::vector<int64_t>& numbers) const;

 private:
  // One primitive of JAX's, such as erfc, may be many operations, and discard what some of them
  // give. So a value counts only once it leaves its primitive.
  struct Suspect {
    std::string primitive;
    Error error;
  };

  // Each by the value's number.
  std::map<int64_t, Suspect> suspects_;
  std::unordered_set<int64_t> constants_, infinite_;
};

}  // namespace rules_jax::runner
