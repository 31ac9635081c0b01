// What a runner's main function asks of the operating system.
#pragma once

#include <string>
#include <vector>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Turns a crash into a message, and leaves no partial file behind when the user interrupts.
void HandleSignals();

// Enters the directory in which the user typed the command that started this binary, whose
// argv[0] is `binary`.
Result<> EnterWorkingDirectory(const std::string& binary);

// Runs the program whose path is that of this binary with `suffix`, and discards what it prints on
// standard output. Returns its exit status.
Result<int> RunSibling(const std::string& suffix, const std::vector<std::string>& arguments);

}  // namespace rules_jax::runner
