#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cc_consumer/tensor.h"

namespace rules_jax {

// The tensors of a .safetensors file, as views of `bytes`.
Result<std::map<std::string, Tensor>> ParseSafetensors(std::string_view bytes);

}  // namespace rules_jax
