#include "cc_consumer/runner/library_tool.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <memory>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/arch/arch.h"
#include "cc_consumer/native/hosted/read_weights.h"
#include "cc_consumer/native/loading.h"
#include "cc_consumer/native/methods/weights.h"
#include "cc_consumer/native/pool.h"
#include "cc_consumer/runner/debugger.h"
#include "cc_consumer/runner/library_sizes.h"
#include "cc_consumer/runner/library_trace.h"
#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {
namespace {

using Weights = std::shared_ptr<const RulesJaxWeights>;

Result<size_t> FindMethod(const RulesJaxClassInfo& info, const std::string& name) {
  std::vector<std::string> names;
  for (size_t i = 0; i < info.num_methods; ++i) {
    if (name == info.methods[i].name || (name.empty() && info.num_methods == 1)) return i;
    names.push_back(info.methods[i].name);
  }
  return Error{(name.empty() ? "say which method to run" : "there is no method " + name) +
               ": --method takes " + Join(names)};
}

Result<Weights> LoadWeightFiles(const native::Class& model, const Options& options) {
  if (!model.weights_stamp && !options.weights.empty()) {
    return Error{"it takes no weights file; only a program built with embed_weights = False does"};
  }
  if (!model.prepare || options.print_signature) return Weights();
  if (options.weights.empty()) return Error{"its weights are not embedded, so give --weights=FILE"};
  const native::NewWeights made = native::Load(model, options.weights);
  if (made.error) return Error{made.error};
  return Weights(made.weights, native::Release);
}

// All its bits are set, so a float that a call reads without having written it is a NaN.
Result<Tensor> Unwritten(DType dtype, const Shape& shape) {
  RJ_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(dtype, shape));
  if (tensor.size()) std::memset(tensor.mutable_bytes(), 0xff, tensor.byte_size());
  return tensor;
}

// Calls a method as a C program would.
struct Caller {
  Result<> operator()(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) {
    RJ_RETURN_IF_ERROR(Bind(inputs));
    if (outputs.empty()) outputs = results;
    void* const memory = scratch.mutable_bytes();
    const char* error = model->run
                            ? model->run(parameters.data(), result_bytes.data(), memory, pool.get())
                            : CallWithBuffers({memory, packed.get(), pool.get()});
    return error ? Error{error} : Result<>();
  }

  Result<Trace> operator()(const std::vector<Tensor>& inputs) {
    if (!traced) return Error{"this binary has no traced copy of its function"};
    RJ_RETURN_IF_ERROR(Bind(inputs));
    Recorder recorder;
    // The first pass warms the caches, and makes room for the marks.
    for (int pass = 0; pass < 2; ++pass) {
      recorder.marks.clear();
      const native::FloatMode float_mode;
      char* memory = static_cast<char*>(scratch.mutable_bytes());
      if (const char* error = traced(parameters.data(), result_bytes.data(), memory,
                                     packed ? packed->arrays() : nullptr, pool.get(), recorder))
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

  // Every call has inputs of the same shapes.
  Result<> Bind(const std::vector<Tensor>& inputs) {
    const bool has_sizes = rules_jax_dimensions_of(method);
    if (has_sizes && !parameters[0]) {
      RJ_ASSIGN_OR_RETURN(const Sized sized, AtSizesOf(*method, signature, inputs));
      sizes = sized.sizes;
      parameters[0] = sizes.bytes();
      for (size_t i = 0; i < buffers.size(); ++i) buffers[i].bytes = sized.bytes[i];
      for (const TensorSpec& spec : signature.outputs) {
        if (!spec.has_open_sizes()) continue;
        RJ_ASSIGN_OR_RETURN(results[spec.index], Unwritten(spec.dtype, sized.results[spec.index]));
        result_bytes[spec.index] = results[spec.index].mutable_bytes();
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i)
      parameters[signature.inputs[i].index + has_sizes] = inputs[i].bytes();
    return {};
  }

  const char* CallWithBuffers(const RulesJaxContext& context) {
    RulesJaxBuffer* const outputs = buffers.data() + method->num_inputs;
    for (size_t i = 0; i < method->num_inputs; ++i)
      buffers[i].data = const_cast<void*>(parameters[i]);
    for (size_t o = 0; o < method->num_outputs; ++o) outputs[o].data = result_bytes[o];
    return method->call(&context, buffers.data(), outputs);
  }

  const native::Class* model;
  const RulesJaxMethodInfo* method;
  TracedRun* traced;
  // Its inputs are those that the command line gives.
  Signature signature = {};
  // The weights that a class loads, and those that `program` takes as arguments.
  Weights packed = {};
  std::vector<Tensor> weights = {};
  std::shared_ptr<RulesJaxPool> pool = {};
  std::vector<Tensor> results = {};
  Tensor scratch = {}, sizes = {};
  std::vector<const void*> parameters = {};
  std::vector<void*> result_bytes = {};
  std::vector<RulesJaxBuffer> buffers = {};
};

Result<> Allocate(Caller& caller, const Options& options) {
  const int most_threads = caller.model->threads;
  if (options.threads > static_cast<uint64_t>(most_threads)) {
    return Error{
        "--threads can only lower a native library's own `threads`; set that in its BUILD file"};
  }
#ifndef __wasm__  // It has no threads.
  if (const int threads = options.threads ? static_cast<int>(options.threads) : most_threads;
      threads > 1) {
    caller.pool = {rules_jax_pool_create(threads), rules_jax_pool_destroy};
  }
#endif
  caller.parameters.resize(caller.method->num_inputs);
  for (size_t i = 0; i < caller.method->num_inputs; ++i)
    caller.buffers.push_back({nullptr, caller.method->inputs[i].bytes});
  for (size_t i = 0; i < caller.weights.size(); ++i)
    caller.parameters[caller.signature.weights[i].index] = caller.weights[i].bytes();
  for (const TensorSpec& spec : caller.signature.outputs) {
    const Shape shape = spec.has_open_sizes() ? Shape() : spec.shape;
    RJ_ASSIGN_OR_RETURN(caller.results.emplace_back(), Unwritten(spec.dtype, shape));
    caller.buffers.push_back({nullptr, caller.results.back().byte_size()});
    caller.result_bytes.push_back(caller.results.back().mutable_bytes());
  }
  const auto scratch_bytes = static_cast<int64_t>(caller.model->info->scratch_bytes);
  RJ_ASSIGN_OR_RETURN(caller.scratch, Unwritten(DType::kU8, {scratch_bytes}));
  return {};
}

Result<> Inspect(const Caller& caller, const std::vector<Tensor>& inputs, const Options& options) {
  NamedValues values;
  for (size_t i = 0; i < inputs.size(); ++i)
    values.emplace(caller.signature.inputs[i].name, inputs[i]);
  if (const char* stamp = caller.model->weights_stamp; stamp && !options.weights.empty()) {
    RJ_ASSIGN_OR_RETURN(std::optional<Manifest> manifest, ReadStamp(stamp));
    RJ_ASSIGN_OR_RETURN(const auto weights, BindWeights(options.weights, manifest->signature));
    for (size_t i = 0; i < weights.size(); ++i)
      values.emplace(manifest->signature.weights[i].name, weights[i]);
  }
  return InspectInDebugger(caller.method->name, values, caller.signature.outputs, options);
}

// Each such input, with the output that takes its place.
std::vector<std::pair<size_t, size_t>> LargeDonations(const native::Class& model, size_t index) {
  constexpr size_t kLeastBytes = 64 << 10;
  const native::Method& method = model.methods[index];
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t output = 0; !model.run && output < method.info->num_outputs; ++output) {
    const size_t input = method.leaves[method.info->num_inputs + output].donor;
    const RulesJaxArrayInfo& array = method.info->outputs[output];
    const bool is_fixed = !std::count(array.shape, array.shape + array.rank, TensorSpec::kOpen);
    if (input != native::kNone && is_fixed && array.bytes >= kLeastBytes)
      pairs.emplace_back(input - (rules_jax_dimensions_of(method.info) != nullptr), output);
  }
  return pairs;
}

Result<Function> Load(const native::Class& model, const ToolMethod* methods,
                      const Options& options) {
  RJ_ASSIGN_OR_RETURN(const size_t index, FindMethod(*model.info, options.method));
  if (const char* error = model.initialize()) return Error{error};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(methods[index].stamp));
  Caller caller{&model, &model.info->methods[index], methods[index].traced, manifest->signature};
  RJ_ASSIGN_OR_RETURN(caller.packed, LoadWeightFiles(model, options));
  if (model.run) {
    RJ_ASSIGN_OR_RETURN(caller.weights, BindWeights(options.weights, caller.signature));
  }
  RJ_RETURN_IF_ERROR(Allocate(caller, options));
  Function function{caller.signature, caller, caller, nullptr, nullptr};
  if (const auto pairs = LargeDonations(model, index); !pairs.empty()) {
    function.donate = [pairs, results = caller.results](std::vector<Tensor> inputs) mutable {
      for (const auto& [input, output] : pairs) {
        std::memcpy(results[output].mutable_bytes(), inputs[input].bytes(),
                    inputs[input].byte_size());
        inputs[input] = results[output];
      }
      return inputs;
    };
  }
  if (options.inspects_values())
    function.inspect = [=](const auto& inputs) { return Inspect(caller, inputs, options); };
  return function;
}

}  // namespace

void Mark(Recorder& recorder, const Step* step) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  if (recorder.marks.size() < 2 * Trace::kMaxInvocations)
    recorder.marks.emplace_back(step, now.count());
}

int LibraryMain(const native::Class& model, const ToolMethod* methods, int argc, char** argv) {
  const std::string path = argv[0];
  const auto load = [&](const Options& options) { return Load(model, methods, options); };
  return Main({path.substr(path.rfind('/') + 1), false, load}, argc, argv);
}

}  // namespace rules_jax::runner
