#pragma once

#include <string>
#include <vector>

#include "cc_consumer/signature.h"
#include "cc_consumer/tensor.h"

namespace rules_jax {

// Reads `files` (see ProgramOptions::weights), moves the inputs that they supply to
// `signature.weights`, and returns the values of those.
Result<std::vector<Tensor>> BindWeights(const std::vector<std::string>& files,
                                        Signature& signature);

}  // namespace rules_jax
