#include "cc_consumer/runner/library_tool.h"

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {
namespace {

struct Caller {
  Result<> operator()(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) {
    for (size_t i = 0; i < inputs.size(); ++i) parameters[input_indices[i]] = inputs[i].bytes();
    if (outputs.empty()) outputs = results;
    const char* error = run(parameters.data(), result_bytes.data(), scratch.mutable_bytes());
    return error ? Error{error} : Result<>();
  }

  decltype(native::Library::run) run;
  std::vector<size_t> input_indices;
  std::vector<Tensor> weights;
  std::vector<Tensor> results;
  Tensor scratch;
  std::vector<const void*> parameters;
  std::vector<void*> result_bytes;
};

Result<Function> Load(const native::Library& library, const Options& options) {
  if (const char* error = library.initialize()) return Error{error};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(library.stamp));
  Signature signature = manifest->signature;
  Caller caller{};
  caller.run = library.run;
  caller.parameters.resize(signature.inputs.size());
  RJ_ASSIGN_OR_RETURN(caller.weights, BindWeights(options.weights, signature, nullptr));
  for (size_t i = 0; i < caller.weights.size(); ++i) {
    caller.parameters[signature.weights[i].index] = caller.weights[i].bytes();
  }
  for (const TensorSpec& spec : signature.inputs) caller.input_indices.push_back(spec.index);
  for (const TensorSpec& spec : signature.outputs) {
    RJ_ASSIGN_OR_RETURN(caller.results.emplace_back(), Tensor::Zeros(spec.dtype, spec.shape));
    caller.result_bytes.push_back(caller.results.back().mutable_bytes());
  }
  RJ_ASSIGN_OR_RETURN(caller.scratch,
                      Tensor::Zeros(DType::kU8, {static_cast<int64_t>(library.scratch_bytes)}));
  return Function{signature, caller};
}

}  // namespace

int LibraryMain(const native::Library& library, int argc, char** argv) {
  const std::string path = argv[0];
  const auto load = [&](const Options& options) { return Load(library, options); };
  return Main({path.substr(path.rfind('/') + 1), false, load}, argc, argv);
}

}  // namespace rules_jax::runner
