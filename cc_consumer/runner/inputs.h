#pragma once

#include <string>
#include <vector>

#include "cc_consumer/signature.h"

namespace rules_jax::runner {

// One tensor for each input of `signature`, from the command line's NAME=VALUE words.
Result<std::vector<Tensor>> ReadInputs(const Signature& signature,
                                       const std::vector<std::string>& assignments,
                                       const std::string& directory);

}  // namespace rules_jax::runner
