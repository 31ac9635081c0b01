#pragma once

#include <string>
#include <string_view>

#include "cc_consumer/tensor.h"

namespace rules_jax {

// Reads any numeric array that numpy.save writes, into an owning tensor of the file's own type.
Result<Tensor> ParseNpy(std::string_view bytes);
Result<Tensor> ReadNpy(const std::string& path);

}  // namespace rules_jax
