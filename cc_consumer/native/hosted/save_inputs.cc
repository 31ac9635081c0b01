// Writes the inputs of a call as the .npy files that --input_dir reads.
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/class.h"

namespace rules_jax::native {
namespace {

using NamedArrays = std::vector<std::pair<std::string, Tensor>>;

NamedArrays::value_type Named(const RulesJaxArrayInfo& array, const void* data) {
  const Shape shape(array.shape, array.shape + array.rank);
  return {array.name, Tensor::View(*DTypeFromName(array.dtype), data, shape)};
}

Result<> WriteAll(const char* directory, const NamedArrays& arrays) {
  if (!directory || !*directory) return Error{"the directory for the inputs has no name"};
  for (const auto& [name, array] : arrays) {
    if (array.size() && !array.bytes()) return Error{"the input " + name + " is null"};
  }
  RJ_RETURN_IF_ERROR(CreateDirectories(directory));
  for (const auto& [name, array] : arrays) {
    RJ_ASSIGN_OR_RETURN(const std::string content, SerializeNpy(array));
    RJ_RETURN_IF_ERROR(WriteFileAtomically(NpyPath(directory, name), content));
  }
  return {};
}

const char* SaveArrays(const char* directory, const NamedArrays& arrays) {
  const Result<> saved = WriteAll(directory, arrays);
  return saved.ok() ? nullptr : KeepMessage(saved.error().c_str());
}

const char* WrongSize(const RulesJaxArrayInfo& array) {
  Message message;
  message.Add("\"").Add(array.name).Add("\" must be a dense row-major array of ");
  return message.AddNumber(array.bytes).Add(" bytes").text();
}

}  // namespace

const char* SaveInputs(const Class& model, const char* directory,
                       std::initializer_list<const void*> arguments) {
  NamedArrays arrays;
  const RulesJaxArrayInfo* array = model.info->methods[0].inputs;
  for (const void* data : arguments) {
    if (data) arrays.push_back(Named(*array, data));
    ++array;
  }
  return SaveArrays(directory, arrays);
}

const char* SaveArguments(const Class& model, size_t index, const char* directory,
                          std::initializer_list<RulesJaxBuffer> arguments) {
  const Method& method = model.methods[index];
  for (size_t i = 0; i < method.num_arguments; ++i) {
    if (arguments.begin()[i].bytes != method.parameters[i].bytes)
      return WrongSize(method.parameters[i]);
  }
  std::vector<RulesJaxBuffer> leaves;
  for (size_t i = 0; i < method.info->num_inputs; ++i) {
    const Leaf& leaf = method.leaves[i];
    char* start = static_cast<char*>(
        leaf.parameter == kNone ? nullptr : arguments.begin()[leaf.parameter].data);
    leaves.push_back({start ? start + leaf.offset : nullptr, method.info->inputs[i].bytes});
  }
  return rules_jax_save_inputs(method.info, leaves.data(), directory);
}

}  // namespace rules_jax::native

extern "C" const char* rules_jax_save_inputs(const RulesJaxMethodInfo* method,
                                             const RulesJaxBuffer* inputs, const char* directory) {
  using namespace rules_jax;
  if (!method || (method->num_inputs && !inputs)) return "the method or its inputs are null";
  native::NamedArrays arrays;
  for (size_t i = 0; i < method->num_inputs; ++i) {
    const RulesJaxArrayInfo& array = method->inputs[i];
    if (inputs[i].bytes != array.bytes) return native::WrongSize(array);
    arrays.push_back(native::Named(array, inputs[i].data));
  }
  return native::SaveArrays(directory, arrays);
}
