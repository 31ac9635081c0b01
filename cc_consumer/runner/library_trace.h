#pragma once

#include <vector>

#include "cc_consumer/runner/library_tool.h"
#include "cc_consumer/runner/trace.h"

namespace rules_jax::runner {

struct Recorder {
  // When each step began. A null step ends the one before it.
  std::vector<std::pair<const Step*, int64_t>> marks;
  Trace trace;
};

}  // namespace rules_jax::runner
