#pragma once

#include <string>
#include <string_view>

#include "cc_consumer/tensor.h"

namespace rules_jax {

// Where the input or output `name` is in a directory of them.
std::string NpyPath(const std::string& directory, const std::string& name);

// Reads any numeric array that numpy.save writes, into an owning tensor of the file's own type.
Result<Tensor> ParseNpy(std::string_view bytes);
Result<Tensor> ReadNpy(const std::string& path);

// A type that NumPy lacks is written as the next that holds it.
Result<std::string> SerializeNpy(const Tensor& tensor);

}  // namespace rules_jax
