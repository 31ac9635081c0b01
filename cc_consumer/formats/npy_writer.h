#pragma once

#include <string>
#include <string_view>

#include "cc_consumer/tensor.h"

namespace rules_jax {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// "f4" for f32.
std::string NumpyCode(DType dtype);

// Where the input or output `name` is in a directory of them.
std::string NpyPath(const std::string& directory, const std::string& name);

// A type that NumPy lacks is written as the next that holds it.
Result<std::string> SerializeNpy(const Tensor& tensor);

}  // namespace rules_jax
