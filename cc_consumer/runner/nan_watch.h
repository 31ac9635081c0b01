#pragma once

#include <unordered_set>

#include "cc_consumer/runner/intermediate.h"

namespace rules_jax::runner {

// Fails at the first NaN or infinity that the program did not ask for. Those in constants are
// deliberate, like the -inf of a mask, and so is an infinity that merely follows from one.
class NanWatch {
 public:
  Result<> Check(const Intermediate& value);

 private:
  // The numbers of values: constants and their copies, and those with a deliberate infinity.
  std::unordered_set<int64_t> constants_, infinite_;
};

}  // namespace rules_jax::runner
