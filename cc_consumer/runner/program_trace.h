#pragma once

#include "cc_consumer/program.h"
#include "cc_consumer/runner/trace.h"

namespace rules_jax::runner {

// `program` must run on the built-in XLA.
Result<Trace> TraceProgram(const Program& program, const std::vector<Tensor>& inputs);

}  // namespace rules_jax::runner
