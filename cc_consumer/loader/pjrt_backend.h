#pragma once

#include "cc_consumer/loader/backend.h"
#include "cc_consumer/plugin_options.h"

namespace rules_jax {

// A plugin is loaded once, and has a client for each set of options. They stay until the process
// ends.
Result<std::shared_ptr<const Backend>> OpenPjrtBackend(const std::string& path,
                                                       const PluginOptions& options);

}  // namespace rules_jax
