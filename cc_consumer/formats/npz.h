#pragma once

#include <map>
#include <string>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/tensor.h"

namespace rules_jax {

// The arrays that numpy.savez or numpy.savez_compressed wrote, by name.
Result<std::map<std::string, Tensor>> ReadNpz(const File& file);

}  // namespace rules_jax
