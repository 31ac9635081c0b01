// What a runner's main function asks of the operating system.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

// Turns a crash into a message, and leaves no partial file behind when the user interrupts.
void HandleSignals();

// Enters the directory in which the user typed the command that started this binary, whose
// argv[0] is `binary`.
Result<> EnterWorkingDirectory(const std::string& binary);

// A child process. It ends when the last copy of this does.
struct Sibling {
  // To its standard input. If it has ended, `output` shows that.
  void Send(std::string_view bytes) const;
  std::shared_ptr<FILE> output;
};

// Starts the program whose path is that of this binary with `suffix`.
Result<Sibling> StartSibling(const std::string& suffix, std::string argument);

}  // namespace rules_jax::runner
