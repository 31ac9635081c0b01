#include "cc_consumer/runner/library_tool.h"

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/runner/linked_function.h"

namespace rules_jax::runner {
namespace {

Result<Function> Load(const native::Library& library, TracedRun* traced, const Options& options) {
  if (!options.method.empty()) return Error{"--method is for a library that has `programs`"};
  if (const char* error = library.initialize()) return Error{error};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(library.stamp));
  Signature signature = manifest->signature;
  RJ_ASSIGN_OR_RETURN(const std::vector<Tensor> weights, BindWeights(options.weights, signature));
  const auto run = [library](const void* const* inputs, void* const* outputs, void* scratch,
                             const RulesJaxPool* pool) {
    return pool ? library.run_on_pool(inputs, outputs, scratch, pool)
                : library.run(inputs, outputs, scratch);
  };
  return ToFunction(
      {"Run", signature, weights, library.scratch_bytes, library.threads, run, traced, nullptr},
      options);
}

}  // namespace

int LibraryMain(const native::Library& library, int argc, char** argv, TracedRun* traced) {
  return LinkedMain([&](const Options& options) { return Load(library, traced, options); }, argc,
                    argv);
}

}  // namespace rules_jax::runner
