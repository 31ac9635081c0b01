#pragma once

#include "cc_consumer/loader/backend.h"

namespace rules_jax {

// A plugin is loaded once, and stays until the process ends.
Result<std::shared_ptr<const Backend>> OpenPjrtBackend(const std::string& path);

}  // namespace rules_jax
