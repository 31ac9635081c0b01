// A call at some sizes is one of a method with fixed ones, whose tables are in the scratch memory.
#include "cc_consumer/native/methods/sizes.h"

#include <string.h>

#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/invoke.h"
#include "cc_consumer/native/overlaps.h"

namespace rules_jax::native {
namespace {

static_assert(2 * sizeof(RulesJaxArrayInfo) + sizeof(RulesJaxBuffer) <= kSizedLeafBytes);

const char* Broken(const RulesJaxMethodInfo& method, const int64_t* sizes, const char* constraint) {
  Message message = Message().Add(method.name).Add(": the sizes ");
  const RulesJaxDimensions& dimensions = *rules_jax_dimensions_of(&method);
  for (int64_t i = 0; i < dimensions.count; ++i) {
    const uint64_t size = static_cast<uint64_t>(sizes[i]);
    message.Add(i ? ", " : "").Add(dimensions.names[i]).Add(sizes[i] < 0 ? " = -" : " = ");
    message.AddNumber(sizes[i] < 0 ? -size : size);
  }
  return message.Add(" break the constraint ").Add(constraint).text();
}

class SizedCall {
 public:
  SizedCall(const Method& method, void* scratch)
      : method_(method),
        info_(*method.info),
        num_leaves_(info_.num_inputs + info_.num_outputs),
        shapes_(reinterpret_cast<int64_t*>(AlignUp(scratch) + method.bookkeeping +
                                           num_leaves_ * kBookkeepingBytes)),
        arrays_(reinterpret_cast<RulesJaxArrayInfo*>(shapes_ +
                                                     rules_jax_dimensions_of(&info_)->num_axes)),
        parameters_(arrays_ + num_leaves_),
        buffers_(reinterpret_cast<RulesJaxBuffer*>(parameters_ + num_leaves_)) {}

  const char* WithLeaves(const Class& model, const RulesJaxContext& context,
                         const RulesJaxBuffer* inputs, const RulesJaxBuffer* outputs) {
    if (const char* error = SetSizes(inputs[0])) return error;
    for (size_t i = 0; i < num_leaves_; ++i)
      SetBuffer(i, i < info_.num_inputs ? inputs[i] : outputs[i - info_.num_inputs], arrays_[i]);
    return CallMethod(model, method_, &context, {buffers_, buffers_ + info_.num_inputs, true});
  }

  const char* WithParameters(const Class& model, const RulesJaxContext& context,
                             const SizedBuffer* given) {
    if (const char* error = SetSizes(given[0].buffer)) return error;
    for (size_t i = 0; i < num_leaves_; ++i) {
      const size_t p = method_.leaves[i].parameter;
      if (p == kNone) continue;
      const RulesJaxArrayInfo& array = parameters_[p] =
          method_.parameters[p].dtype ? arrays_[i] : method_.parameters[p];
      RulesJaxBuffer buffer = given[p].buffer;
      if (buffer.bytes == kWholeArray) buffer.bytes = array.bytes;
      const bool fits = !array.bytes || HasRowsOf(array.shape, array.rank, given[p].row_length);
      if (buffer.bytes == array.bytes && !fits) buffer.bytes = kOtherShape;
      SetBuffer(p, buffer, array);
    }
    method_.parameters = parameters_;
    return CallMethod(model, method_, &context,
                      {buffers_, buffers_ + method_.num_arguments, false});
  }

 private:
  const char* SetSizes(const RulesJaxBuffer& sizes) {
    const char* const error = ArraysAtSizes(info_, sizes, shapes_, arrays_);
    info_.inputs = arrays_;
    info_.outputs = arrays_ + info_.num_inputs;
    method_.info = &info_;
    return error;
  }

  // An empty array may be null, which memcpy does not allow.
  void SetBuffer(size_t index, RulesJaxBuffer buffer, const RulesJaxArrayInfo& array) {
    buffers_[index] = {array.bytes ? buffer.data : shapes_, buffer.bytes};
  }

  Method method_;
  RulesJaxMethodInfo info_;
  const size_t num_leaves_;
  int64_t* const shapes_;
  RulesJaxArrayInfo *const arrays_, *const parameters_;
  RulesJaxBuffer* const buffers_;
};

const char* IsNull(const Method& method, const char* what) {
  return Message().Add(method.info->name).Add(": ").Add(what).Add(" is null").text();
}

}  // namespace

const char* ArraysAtSizes(const RulesJaxMethodInfo& method, const RulesJaxBuffer& sizes,
                          int64_t* shapes, RulesJaxArrayInfo* arrays) {
  const RulesJaxDimensions& dimensions = *rules_jax_dimensions_of(&method);
  int64_t values[kMaxDimensions];
  if (!sizes.data || sizes.bytes != static_cast<size_t>(dimensions.count) * sizeof *values) {
    Message message = Message().Add(method.name).Add(": the first input must be the sizes, as ");
    return message.AddNumber(static_cast<size_t>(dimensions.count)).Add(" int64_t").text();
  }
  memcpy(values, sizes.data, sizes.bytes);
  if (const char* constraint = dimensions.shapes_at(values, shapes))
    return Broken(method, values, constraint);
  for (size_t i = 0; i < method.num_inputs + method.num_outputs; ++i) {
    RulesJaxArrayInfo& array = arrays[i] =
        i < method.num_inputs ? method.inputs[i] : method.outputs[i - method.num_inputs];
    array.shape = shapes;
    array.bytes = ElementBytes(array);
    for (size_t axis = 0; axis < array.rank; ++axis) array.bytes *= static_cast<size_t>(*shapes++);
  }
  return nullptr;
}

void ShapesAt(const Class& model, size_t method, const void* sizes, int64_t* shapes) {
  const RulesJaxDimensions& dimensions = *rules_jax_dimensions_of(model.methods[method].info);
  int64_t values[kMaxDimensions];
  memcpy(values, sizes, static_cast<size_t>(dimensions.count) * sizeof *values);
  dimensions.shapes_at(values, shapes);
}

const char* CallWithSizedArrays(const Class& model, size_t index, const RulesJaxContext* context,
                                const RulesJaxBuffer* inputs, const RulesJaxBuffer* outputs) {
  const Method& method = model.methods[index];
  if (!context) return IsNull(method, "the context");
  if (!context->scratch) return IsNull(method, "the scratch memory");
  if (!inputs || (!outputs && method.info->num_outputs)) return IsNull(method, "a list of buffers");
  return SizedCall(method, context->scratch).WithLeaves(model, *context, inputs, outputs);
}

const char* CallWithSizedParameters(const Class& model, size_t index,
                                    const RulesJaxContext& context,
                                    std::initializer_list<SizedBuffer> parameters) {
  const Method& method = model.methods[index];
  if (!context.scratch) return IsNull(method, "the scratch memory");
  return SizedCall(method, context.scratch).WithParameters(model, context, parameters.begin());
}

}  // namespace rules_jax::native
