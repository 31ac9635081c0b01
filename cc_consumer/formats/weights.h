#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cc_consumer/signature.h"
#include "cc_consumer/tensor.h"

namespace rules_jax {

// Reads `files` (see ProgramOptions::weights), moves the inputs that they supply to
// `signature.weights`, and returns the values of those.
Result<std::vector<Tensor>> BindWeights(const std::vector<std::string>& files,
                                        Signature& signature);

// The same, but it hands over each value as soon as it is read, with the index of its input.
using WeightTaker = std::function<void(size_t index, const Tensor& value)>;
Result<> BindWeights(const std::vector<std::string>& files, Signature& signature,
                     const WeightTaker& take);

}  // namespace rules_jax
