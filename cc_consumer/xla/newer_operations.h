#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rules_jax::xla_library {

// The text of a newer JAX has operations that this XLA cannot parse. If `module` is such a text,
// this returns it with each of them spelled in older ones, on the same line.
std::optional<std::string> InOlderOperations(std::string_view module);

}  // namespace rules_jax::xla_library
