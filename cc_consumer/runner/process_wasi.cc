#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {

// WASI has no signals, and the host decides which directories a module sees.
void HandleSignals() {}
Result<> EnterWorkingDirectory(const std::string&) { return {}; }

void Sibling::Send(std::string_view) const {}

Result<Sibling> StartSibling(const std::string& suffix, std::string) {
  return Error{"WebAssembly cannot run a " + suffix + " file"};
}

}  // namespace rules_jax::runner
