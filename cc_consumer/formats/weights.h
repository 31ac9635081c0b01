#pragma once

#include <string>
#include <vector>

#include "cc_consumer/signature.h"

namespace rules_jax {

// Decompresses a raw deflate stream of exactly `size` bytes.
using Inflate = Result<>(std::string_view compressed, char* destination, size_t size);

// Reads `files` (see ProgramOptions::weights), moves the inputs that they supply to
// `signature.weights`, and returns the values of those. `inflate` may be null.
Result<std::vector<Tensor>> BindWeights(const std::vector<std::string>& files, Signature& signature,
                                        Inflate* inflate);

}  // namespace rules_jax
