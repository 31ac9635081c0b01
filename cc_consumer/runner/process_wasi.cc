#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {

// WASI has no signals, and the host decides which directories a module sees.
void HandleSignals() {}
Result<> EnterWorkingDirectory(const std::string&) { return {}; }

Result<int> RunSibling(const std::string& suffix, const std::vector<std::string>&) {
  return Error{"WebAssembly cannot run a " + suffix + " file"};
}

}  // namespace rules_jax::runner
