// Calls a method of a class, from C++ or from C.
#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/invoke.h"
#include "cc_consumer/native/methods/weights.h"

namespace rules_jax::native {

const char* CallMethod(const Class& model, const Method& method, const RulesJaxContext* context,
                       const Buffers& buffers) {
  if (const char* error = model.initialize()) return error;
  const auto fail = [&](const char* cause) {
    return Message().Add(method.info->name).Add(": ").Add(cause).text();
  };
  if (!context) return fail("the context is null");
  const RulesJaxWeights* const weights = context->weights;
  if (model.prepare && !weights) return fail("the context has no weights; load them first");
  if (weights && weights->model != &model) return fail("these weights are for another class");
  return Invoke(method, buffers, context->scratch, weights ? weights->arrays() : nullptr,
                context->pool);
}

const char* Initialize(const Class& model) { return model.initialize(); }

const char* CallWithArrays(const Class& model, size_t method, const RulesJaxContext* context,
                           const RulesJaxBuffer* inputs, const RulesJaxBuffer* outputs) {
  return CallMethod(model, model.methods[method], context, {inputs, outputs, /*are_leaves=*/true});
}

const char* CallWithParameters(const Class& model, size_t method, const RulesJaxContext& context,
                               std::initializer_list<RulesJaxBuffer> parameters) {
  const RulesJaxBuffer* const results = parameters.begin() + model.methods[method].num_arguments;
  return CallMethod(model, model.methods[method], &context,
                    {parameters.begin(), results, /*are_leaves=*/false});
}

}  // namespace rules_jax::native
