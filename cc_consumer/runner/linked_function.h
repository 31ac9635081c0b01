// A function that is linked into a NAME_run binary, as the runner takes it.
#pragma once

#include <functional>

#include "cc_consumer/runner/library_tool.h"
#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {

struct LinkedFunction {
  std::string method;
  // Its inputs are those that the command line gives.
  Signature signature;
  // The values of `signature.weights`.
  std::vector<Tensor> weights;
  size_t scratch_bytes;
  // The most that a call can use.
  int threads;
  std::function<const char*(const void* const* inputs, void* const* outputs, void* scratch,
                            const RulesJaxPool* pool)>
      run;
  // It may be null. It reads `packed_weights`, which `run` keeps alive.
  TracedRun* traced;
  char* packed_weights;
};

Result<Function> ToFunction(const LinkedFunction& linked, const Options& options);

// Returns the exit status.
int LinkedMain(std::function<Result<Function>(const Options&)> load, int argc, char** argv);

}  // namespace rules_jax::runner
