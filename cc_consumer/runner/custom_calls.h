#pragma once

#include <string>
#include <vector>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Registers the handlers that the stamp of `artifact` names, taking them from `libraries`.
Result<> RegisterCustomCalls(std::string_view artifact, const std::vector<std::string>& libraries);

}  // namespace rules_jax::runner
