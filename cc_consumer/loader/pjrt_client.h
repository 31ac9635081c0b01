// A PJRT plugin and the first of its devices, over the C API.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cc_consumer/plugin_options.h"
#include "cc_consumer/result.h"
#include "xla/pjrt/c/pjrt_c_api.h"

// Declares the zeroed arguments of the function PJRT_name.
#define RJ_PJRT_ARGUMENTS(name, variable) \
  PJRT_##name##_Args variable{};          \
  variable.struct_size = PJRT_##name##_Args_STRUCT_SIZE

// An older plugin's table ends sooner.
#define RJ_PJRT_HAS(api, name) \
  ((api)->struct_size > offsetof(PJRT_Api, PJRT_##name) && (api)->PJRT_##name)

namespace rules_jax {

struct PjrtClient {
  static Result<PjrtClient> Open(const std::string& path, const PluginOptions& options);

  // Each frees what it is given.
  Result<> Check(PJRT_Error* error) const;
  Result<> Await(PJRT_Event* event) const;

  const PJRT_Api* api = nullptr;
  PJRT_Client* client = nullptr;
  PJRT_Device* device = nullptr;
  std::string path;
  std::string platform;  // As JAX names it.
  std::string compiler;  // Tells one build of the plugin from another.
  std::string topology;
  std::string flags;
  // The newest StableHLO that it reads, or nothing if it does not say.
  std::vector<int64_t> stablehlo_version;
};

}  // namespace rules_jax
