#pragma once

#include <vector>

#include "cc_consumer/plugin_options.h"
#include "xla/pjrt/c/pjrt_c_api.h"

namespace rules_jax {

// `options`, and what a library should ask of this plugin where they are silent.
PluginOptions WithDefaults(PluginOptions options, const PJRT_Api& api);

// They point into `options`.
std::vector<PJRT_NamedValue> ToNamedValues(const PluginOptions& options);

}  // namespace rules_jax
