// The NAME_run binary of a library that has `programs`.
#pragma once

#include "cc_consumer/native/methods/class.h"
#include "cc_consumer/runner/library_tool.h"

namespace rules_jax::runner {

struct ToolMethod {
  // Of the method as a caller sees it.
  const char* stamp;
  TracedRun* traced;
};

// `methods` are in the order of the class's own.
int ClassMain(const native::Class& model, const ToolMethod* methods, int argc, char** argv);

}  // namespace rules_jax::runner
