// Apart from weights.h, which generated sources include, because this is slower to compile.
#pragma once

#include <vector>

#include "cc_consumer/tensor.h"

namespace rules_jax::native {

// The value of each input of the stamp that a weights file supplies.
Result<std::vector<Tensor>> ReadWeights(const char* stamp, const char* const* files,
                                        size_t num_files);

}  // namespace rules_jax::native
