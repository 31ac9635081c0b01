// Writes the inputs of a call as the .npy files that --input_dir reads.
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/manifest.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/native/instance.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/native/methods/class.h"

namespace rules_jax::native {
namespace {

using NamedArrays = std::vector<std::pair<std::string, Tensor>>;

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

const char* SaveInputs(const Library& library, const char* directory,
                       std::initializer_list<const void*> arguments) {
  const Result<std::optional<Manifest>> manifest = ReadStamp(library.stamp);
  if (!manifest.ok()) return KeepMessage(manifest.error().c_str());
  NamedArrays arrays;
  for (const TensorSpec& spec : (*manifest)->signature.inputs) {
    if (!spec.weights_argument.empty()) continue;
    const void* data = arguments.begin()[arrays.size()];
    arrays.emplace_back(spec.name, Tensor::View(spec.dtype, data, spec.shape));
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
    arrays.emplace_back(array.name, Tensor::View(*DTypeFromName(array.dtype), inputs[i].data,
                                                 {array.shape, array.shape + array.rank}));
  }
  return native::SaveArrays(directory, arrays);
}
