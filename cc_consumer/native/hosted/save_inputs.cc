// Writes the inputs of a call as the .npy files that --input_dir reads.
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/sizes.h"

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
  std::vector<RulesJaxBuffer> leaves;
  for (size_t i = 0; i < method.info->num_inputs; ++i) {
    const Leaf& leaf = method.leaves[i];
    RulesJaxBuffer buffer{};
    if (leaf.parameter != kNone) buffer = arguments.begin()[leaf.parameter];
    if (leaf.parameter != kNone && !method.parameters[leaf.parameter].dtype)
      buffer = {static_cast<char*>(buffer.data) + leaf.offset, method.info->inputs[i].bytes};
    leaves.push_back(buffer);
  }
  return rules_jax_save_inputs(method.info, leaves.data(), directory);
}

}  // namespace rules_jax::native

extern "C" const char* rules_jax_save_inputs(const RulesJaxMethodInfo* method,
                                             const RulesJaxBuffer* inputs, const char* directory) {
  using namespace rules_jax;
  if (!method || (method->num_inputs && !inputs)) return "the method or its inputs are null";
  std::vector<RulesJaxArrayInfo> infos(method->inputs, method->inputs + method->num_inputs);
  std::vector<int64_t> shapes;
  const RulesJaxDimensions* const dimensions = rules_jax_dimensions_of(method);
  if (dimensions) {
    infos.resize(method->num_inputs + method->num_outputs);
    shapes.resize(dimensions->num_axes);
    if (const char* error = native::ArraysAtSizes(*method, inputs[0], shapes.data(), infos.data()))
      return error;
  }
  native::NamedArrays arrays;
  // The shapes of the files tell the sizes.
  for (size_t i = dimensions ? 1 : 0; i < method->num_inputs; ++i) {
    if (inputs[i].bytes != infos[i].bytes && inputs[i].bytes != native::kWholeArray)
      return native::WrongSize(infos[i]);
    arrays.push_back(native::Named(infos[i], inputs[i].data));
  }
  return native::SaveArrays(directory, arrays);
}
