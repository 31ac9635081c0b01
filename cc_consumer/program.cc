#include "cc_consumer/program.h"

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/hidden_checks.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/loader/xla_library.h"

namespace rules_jax {

Result<Program> Program::FromBytes(std::string_view bytes, const ProgramOptions& options) {
  return LoadedProgram::Load(bytes, options);
}

Result<Program> Program::FromFile(const std::string& path, const ProgramOptions& options) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(path));
  return InContext(path, FromBytes(file.bytes(), options));
}

Result<Program> Program::FromRunfile(const std::string& path, const ProgramOptions& options) {
  RJ_ASSIGN_OR_RETURN(const std::string found, FindRunfile(path));
  return FromFile(found, options);
}

Result<> Program::RegisterCustomCall(const std::string& target, CustomCallHandler* handler) {
  return RegisterHandler(target, reinterpret_cast<void*>(handler));
}

Result<std::string> Program::XlaIdentity() {
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  return std::string(xla->identity);
}

const Signature& Program::signature() const { return loaded_->signature(); }

Result<DeviceTensor> Program::ToDevice(const Tensor& tensor) const {
  if (!tensor.bytes() && tensor.size()) return Error{"the tensor is null"};
  RJ_ASSIGN_OR_RETURN(Tensor copy, tensor.ConvertTo(tensor.dtype()));
  return loaded_->backend().Upload(std::move(copy));
}

Result<std::vector<DeviceTensor>> Program::RunOnDevice(std::vector<DeviceTensor> inputs) const {
  RJ_ASSIGN_OR_RETURN(std::vector<DeviceTensor> results, loaded_->RunUnchecked(std::move(inputs)));
  if (const std::optional<Manifest>& manifest = loaded_->artifact().manifest) {
    RJ_RETURN_IF_ERROR(TakeHiddenChecks(manifest->checks, results));
  }
  return results;
}

Result<std::vector<Tensor>> Program::Run(std::vector<Tensor> inputs) const {
  RJ_ASSIGN_OR_RETURN(std::vector<DeviceTensor> results,
                      RunOnDevice({std::make_move_iterator(inputs.begin()),
                                   std::make_move_iterator(inputs.end())}));
  std::vector<Tensor> outputs;
  outputs.reserve(results.size());
  for (DeviceTensor& result : results) {
    RJ_ASSIGN_OR_RETURN(Tensor output, std::move(result).ToHost());
    outputs.push_back(std::move(output));
  }
  return outputs;
}

Result<NamedTensors> Program::RunNamed(NamedTensors inputs) const {
  std::vector<Tensor> ordered;
  std::vector<std::string> faults;
  for (const TensorSpec& spec : signature().inputs) {
    auto found = inputs.extract(spec.name);
    if (found) {
      ordered.push_back(std::move(found.mapped()));
    } else {
      faults.push_back(spec.name + " is missing");
    }
  }
  for (const auto& extra : inputs) faults.push_back(extra.first + " is not an input");
  if (!faults.empty()) {
    return Error{Join(faults) + "; the program takes (" + Describe(signature().inputs) + ")"};
  }
  RJ_ASSIGN_OR_RETURN(std::vector<Tensor> outputs, Run(std::move(ordered)));
  NamedTensors named;
  for (const TensorSpec& spec : signature().outputs) {
    named.emplace(spec.name, std::move(outputs[spec.index]));
  }
  return named;
}

Result<> Program::Prepare(const std::vector<Shape>& input_shapes) const {
  const std::vector<TensorSpec>& specs = signature().inputs;
  std::vector<DeviceTensor> placeholders(input_shapes.size());
  for (size_t i = 0; i < std::min(specs.size(), input_shapes.size()); ++i) {
    placeholders[i] = Tensor::View(specs[i].dtype, nullptr, input_shapes[i]);
  }
  RJ_ASSIGN_OR_RETURN(const auto parameters,
                      loaded_->Parameters(std::move(placeholders), /*needs_values=*/false));
  RJ_RETURN_IF_ERROR(loaded_->ExecutableFor(parameters));
  return {};
}

size_t Program::num_specializations() const { return loaded_->num_specializations(); }

}  // namespace rules_jax
