#pragma once

#include <functional>
#include <vector>

#include "cc_consumer/plugin_options.h"
#include "cc_consumer/result.h"
#include "xla/pjrt/c/pjrt_c_api.h"

namespace rules_jax {

// `options`, and what a library should ask of this plugin where they are silent.
PluginOptions WithDefaults(PluginOptions options, const PJRT_Api& api);

// A GPU plugin keeps the devices of its first client for the whole process, and would silently run
// a later client on them. This calls `connect`, unless the options ask for other devices.
Result<> OnVisibleDevices(const PluginOptions& options, const PJRT_Api& api,
                          const std::function<Result<>()>& connect);

// They point into `options`.
std::vector<PJRT_NamedValue> ToNamedValues(const PluginOptions& options);

}  // namespace rules_jax
