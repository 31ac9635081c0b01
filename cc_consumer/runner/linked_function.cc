#include "cc_consumer/runner/linked_function.h"

#include <chrono>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/pool.h"
#include "cc_consumer/runner/debugger.h"
#include "cc_consumer/runner/library_trace.h"

namespace rules_jax::runner {
namespace {

struct Caller {
  Result<> operator()(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) {
    Bind(inputs);
    if (outputs.empty()) outputs = results;
    const char* error =
        linked.run(parameters.data(), result_bytes.data(), scratch.mutable_bytes(), pool.get());
    return error ? Error{error} : Result<>();
  }

  Result<Trace> operator()(const std::vector<Tensor>& inputs) {
    if (!linked.traced) return Error{"this binary has no traced copy of its function"};
    Bind(inputs);
    Recorder recorder;
    // The first pass warms the caches, and makes room for the marks.
    for (int pass = 0; pass < 2; ++pass) {
      recorder.marks.clear();
      const native::FloatMode float_mode;
      char* memory = static_cast<char*>(scratch.mutable_bytes());
      if (const char* error = linked.traced(parameters.data(), result_bytes.data(), memory,
                                            linked.packed_weights, pool.get(), recorder))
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

  void Bind(const std::vector<Tensor>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i)
      parameters[linked.signature.inputs[i].index] = inputs[i].bytes();
  }

  LinkedFunction linked;
  std::shared_ptr<RulesJaxPool> pool;
  std::vector<Tensor> results;
  Tensor scratch;
  std::vector<const void*> parameters;
  std::vector<void*> result_bytes;
};

}  // namespace

Result<Function> ToFunction(const LinkedFunction& linked, const Options& options) {
  const Signature& signature = linked.signature;
  Caller caller{};
  caller.linked = linked;
  if (options.threads > static_cast<uint64_t>(linked.threads)) {
    return Error{
        "--threads can only lower a native library's own `threads`; set that in its BUILD file"};
  }
#ifndef __wasm__  // It has no threads.
  if (const int threads = options.threads ? static_cast<int>(options.threads) : linked.threads;
      threads > 1) {
    caller.pool = {rules_jax_pool_create(threads), rules_jax_pool_destroy};
  }
#endif
  caller.parameters.resize(signature.inputs.size() + signature.weights.size());
  for (size_t i = 0; i < linked.weights.size(); ++i) {
    caller.parameters[signature.weights[i].index] = linked.weights[i].bytes();
  }
  for (const TensorSpec& spec : signature.outputs) {
    RJ_ASSIGN_OR_RETURN(caller.results.emplace_back(), Tensor::Zeros(spec.dtype, spec.shape));
    caller.result_bytes.push_back(caller.results.back().mutable_bytes());
  }
  RJ_ASSIGN_OR_RETURN(caller.scratch,
                      Tensor::Zeros(DType::kU8, {static_cast<int64_t>(linked.scratch_bytes)}));
  Function function{signature, caller, caller, nullptr, nullptr};
  if (options.inspects_values()) {
    function.inspect = [method = linked.method, options](const auto&) {
      return InspectInDebugger(method, options);
    };
  }
  return function;
}

void Mark(Recorder& recorder, const Step* step) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  if (recorder.marks.size() < 2 * Trace::kMaxInvocations)
    recorder.marks.emplace_back(step, now.count());
}

int LinkedMain(std::function<Result<Function>(const Options&)> load, int argc, char** argv) {
  const std::string path = argv[0];
  return Main({path.substr(path.rfind('/') + 1), false, std::move(load)}, argc, argv);
}

}  // namespace rules_jax::runner
