#pragma once

#include <string>

#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {

// A library has no intermediate values to show, so NAME_run.debugger runs its program in XLA.
// bazel/private/rules/jax_debugger.bzl writes that script.
Result<> InspectInDebugger(const std::string& method, const Options& options);

}  // namespace rules_jax::runner
