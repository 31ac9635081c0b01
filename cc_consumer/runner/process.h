// What a runner's main function asks of the operating system.
#pragma once

#include <string>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Turns a crash into a message, and leaves no partial file behind when the user interrupts.
void HandleSignals();

// Enters the directory in which the user typed the command that started the binary `name`.
Result<> EnterWorkingDirectory(const std::string& name);

}  // namespace rules_jax::runner
