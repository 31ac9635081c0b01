#include "cc_consumer/runner/debugger.h"

#include <cstdlib>

#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {

Result<> InspectInDebugger(const std::string& method, const Options& options) {
  std::vector<std::string> arguments = {method};
  for (const auto* more : {&options.assignments, &options.debugger_flags})
    arguments.insert(arguments.end(), more->begin(), more->end());
  const Result<int> status = RunSibling(".debugger", arguments);
  if (!status.ok()) {
    return Error{
        status.error() +
        ". --stop_at_nan and --dump_values need that file and the binary's .runfiles, "
        "which Bazel builds for x86-64 Linux. Or give the library's program to hlo_runner"};
  }
  if (*status) std::exit(1);  // It has said why.
  return {};
}

}  // namespace rules_jax::runner
