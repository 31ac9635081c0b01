// Results as .npy files in a directory: writing them, and comparing with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cc_consumer/signature.h"

namespace rules_jax::runner {

Result<> WriteOutputs(const std::vector<TensorSpec>& specs, const std::vector<Tensor>& outputs,
                      const std::string& directory);

// Fails with the name, the index and both values of the first difference in each output.
// docs/rules.md gives the tolerances that stand in for those left out.
Result<> CompareOutputs(const std::vector<TensorSpec>& specs, const std::vector<Tensor>& outputs,
                        const std::string& directory, std::optional<double> rtol,
                        std::optional<double> atol);

}  // namespace rules_jax::runner
