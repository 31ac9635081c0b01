// What a PJRT plugin is told when it creates its client.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace rules_jax {

using PluginOption = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>>;
using PluginOptions = std::map<std::string, PluginOption>;

}  // namespace rules_jax
