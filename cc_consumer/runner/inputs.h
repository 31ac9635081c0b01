#pragma once

#include <string>
#include <vector>

#include "cc_consumer/signature.h"

namespace rules_jax::runner {

// One tensor for each input of `signature`, from the command line's NAME=VALUE words, or else
// from `directory`, or else filled with the number `fill`. Those two may be empty.
Result<std::vector<Tensor>> ReadInputs(const Signature& signature,
                                       const std::vector<std::string>& assignments,
                                       const std::string& directory, const std::string& fill);

}  // namespace rules_jax::runner
