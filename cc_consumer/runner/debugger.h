// A library's --dump_values and --stop_at_nan. jax_to_ir/debugger computes the values.
#pragma once

#include <map>

#include "cc_consumer/runner/options.h"
#include "cc_consumer/signature.h"
#include "cc_consumer/tensor.h"

namespace rules_jax::runner {

using NamedValues = std::map<std::string, Tensor>;

// `inputs` include the weights.
Result<> InspectInDebugger(const std::string& method, const NamedValues& inputs,
                           const std::vector<TensorSpec>& outputs, const Options& options);

}  // namespace rules_jax::runner
