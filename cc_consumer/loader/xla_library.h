// Loads the shared library that holds XLA, once, and keeps its registry of custom calls.
#pragma once

#include <optional>
#include <string>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/result.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax {

// As in JAX, and unlike XLA's default, min and max propagate NaN.
inline constexpr char kJaxFlags[] = "--xla_cpu_enable_fast_min_max=false";

Result<const RjXlaApi*> XlaLibrary();

// Frees `error`.
Result<> ToResult(RjError error);

Result<> RegisterHandler(const std::string& target, void* handler);

// Loads LAPACK if the program needs it, and checks that the user's handlers are registered.
Result<> ProvideCustomCalls(const std::optional<Manifest>& manifest);

}  // namespace rules_jax
