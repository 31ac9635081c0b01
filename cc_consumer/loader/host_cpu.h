#pragma once

#include <string>

namespace rules_jax {

// The model, the features and the number of usable cores: all that XLA specializes code for.
std::string DescribeHostCpu();

}  // namespace rules_jax
