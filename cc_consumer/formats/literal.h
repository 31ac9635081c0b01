#pragma once

#include <string_view>

#include "cc_consumer/tensor.h"

namespace rules_jax {

// Reads `3.5` or `[[1,2],[3,4]]`. An element may also be true, false, inf, nan or complex (`1+2j`).
Result<Tensor> ParseLiteral(std::string_view text, DType dtype);

}  // namespace rules_jax
