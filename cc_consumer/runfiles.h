#pragma once

#include <string>

#include "cc_consumer/result.h"

namespace rules_jax {

// The path of a file in this binary's `data`: "models/fn_hlo.pb", or with its repository's name in
// front.
Result<std::string> FindRunfile(const std::string& path);

// Internal: the path of one of the shared libraries that rules_jax loads.
Result<std::string> FindRuntimeLibrary(const std::string& name);

}  // namespace rules_jax
