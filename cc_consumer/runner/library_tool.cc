#include "cc_consumer/runner/library_tool.h"

#include <chrono>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/pool.h"
#include "cc_consumer/runner/library_trace.h"
#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {
namespace {

struct Caller {
  Result<> operator()(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) {
    for (size_t i = 0; i < inputs.size(); ++i) parameters[input_indices[i]] = inputs[i].bytes();
    if (outputs.empty()) outputs = results;
    const char* error =
        pool ? library.run_on_pool(parameters.data(), result_bytes.data(), scratch.mutable_bytes(),
                                   pool.get())
             : library.run(parameters.data(), result_bytes.data(), scratch.mutable_bytes());
    return error ? Error{error} : Result<>();
  }

  Result<Trace> operator()(const std::vector<Tensor>& inputs) {
    if (!traced) return Error{"this binary has no traced copy of its function"};
    for (size_t i = 0; i < inputs.size(); ++i) parameters[input_indices[i]] = inputs[i].bytes();
    Recorder recorder;
    // The first pass warms the caches, and makes room for the marks.
    for (int pass = 0; pass < 2; ++pass) {
      recorder.marks.clear();
      const native::FloatMode float_mode;
      char* memory = static_cast<char*>(scratch.mutable_bytes());
      if (const char* error =
              traced(parameters.data(), result_bytes.data(), memory, pool.get(), recorder))
        return Error{error};
      Mark(recorder, nullptr);
    }
    for (size_t i = 0; i + 1 < recorder.marks.size(); ++i) {
      const auto& [step, start] = recorder.marks[i];
      if (step)
        recorder.trace.Add({step->name, step->path, step->source}, 1, start,
                           recorder.marks[i + 1].second);
    }
    return std::move(recorder.trace);
  }

  native::Library library;
  std::shared_ptr<RulesJaxPool> pool;
  TracedRun* traced;
  std::vector<size_t> input_indices;
  std::vector<Tensor> weights;
  std::vector<Tensor> results;
  Tensor scratch;
  std::vector<const void*> parameters;
  std::vector<void*> result_bytes;
};

Result<Function> Load(const native::Library& library, TracedRun* traced, const Options& options) {
  if (const char* error = library.initialize()) return Error{error};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(library.stamp));
  Signature signature = manifest->signature;
  Caller caller{};
  caller.library = library;
  if (options.threads > static_cast<uint64_t>(library.threads)) {
    return Error{
        "--threads can only lower a native library's own `threads`; set that in its BUILD file"};
  }
#ifndef __wasm__  // It has no threads.
  if (const int threads = options.threads ? static_cast<int>(options.threads) : library.threads;
      threads > 1) {
    caller.pool = {rules_jax_pool_create(threads), rules_jax_pool_destroy};
  }
#endif
  caller.traced = traced;
  caller.parameters.resize(signature.inputs.size());
  RJ_ASSIGN_OR_RETURN(caller.weights, BindWeights(options.weights, signature));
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
  return Function{signature, caller, caller, nullptr, nullptr};
}

}  // namespace

void Mark(Recorder& recorder, const Step* step) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  if (recorder.marks.size() < 2 * Trace::kMaxInvocations)
    recorder.marks.emplace_back(step, now.count());
}

int LibraryMain(const native::Library& library, int argc, char** argv, TracedRun* traced) {
  const std::string path = argv[0];
  const auto load = [&](const Options& options) { return Load(library, traced, options); };
  return Main({path.substr(path.rfind('/') + 1), false, load}, argc, argv);
}

}  // namespace rules_jax::runner
