#include "cc_consumer/runner/class_tool.h"

#include <memory>

#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/loading.h"
#include "cc_consumer/native/methods/weights.h"
#include "cc_consumer/runner/linked_function.h"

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
  if (!model.prepare && !options.weights.empty()) {
    return Error{"it takes no weights file; only a program built with embed_weights = False does"};
  }
  if (!model.prepare || options.print_signature) return Weights();
  if (options.weights.empty()) return Error{"its weights are not embedded, so give --weights=FILE"};
  const native::NewWeights made = native::Load(model, options.weights);
  if (made.error) return Error{made.error};
  return Weights(made.weights, native::Release);
}

// Calls the method as a C program would.
struct MethodCall {
  const char* operator()(const void* const* inputs, void* const* outputs, void* scratch,
                         const RulesJaxPool* pool) {
    RulesJaxBuffer* const results = buffers.data() + method.num_inputs;
    for (size_t i = 0; i < method.num_inputs; ++i)
      buffers[i] = {const_cast<void*>(inputs[i]), method.inputs[i].bytes};
    for (size_t o = 0; o < method.num_outputs; ++o)
      results[o] = {outputs[o], method.outputs[o].bytes};
    const RulesJaxContext context{scratch, weights.get(), pool};
    return method.call(&context, buffers.data(), results);
  }

  RulesJaxMethodInfo method;
  Weights weights;
  std::vector<RulesJaxBuffer> buffers;
};

Result<Function> Load(const native::Class& model, const ToolMethod* methods,
                      const Options& options) {
  RJ_ASSIGN_OR_RETURN(const size_t index, FindMethod(*model.info, options.method));
  if (const char* error = model.initialize()) return Error{error};
  RJ_ASSIGN_OR_RETURN(const std::optional<Manifest> manifest, ReadStamp(methods[index].stamp));
  RJ_ASSIGN_OR_RETURN(const Weights weights, LoadWeightFiles(model, options));
  const RulesJaxMethodInfo& method = model.info->methods[index];
  const MethodCall call{method, weights,
                        std::vector<RulesJaxBuffer>(method.num_inputs + method.num_outputs)};
  return ToFunction({method.name,
                     manifest->signature,
                     {},
                     model.info->scratch_bytes,
                     model.threads,
                     call,
                     methods[index].traced,
                     weights ? weights->arrays() : nullptr},
                    options);
}

}  // namespace

int ClassMain(const native::Class& model, const ToolMethod* methods, int argc, char** argv) {
  return LinkedMain([&](const Options& options) { return Load(model, methods, options); }, argc,
                    argv);
}

}  // namespace rules_jax::runner
