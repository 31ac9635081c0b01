// Runs the unoptimized program an operation at a time, for --dump_values and --stop_at_nan.
#pragma once

#include "cc_consumer/program.h"
#include "cc_consumer/runner/options.h"

namespace rules_jax::runner {

// `content` is what `program` was loaded from.
Result<> InspectIntermediates(const Program& program, std::string_view content,
                              const std::vector<Tensor>& inputs, const Options& options);

}  // namespace rules_jax::runner
