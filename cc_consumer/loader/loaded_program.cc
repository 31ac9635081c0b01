#include "cc_consumer/loader/loaded_program.h"

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/loader/pjrt_backend.h"
#include "cc_consumer/loader/stablehlo_signature.h"
#include "cc_consumer/loader/xla_backend.h"
#include "cc_consumer/loader/xla_library.h"

namespace rules_jax {
namespace {

Result<std::shared_ptr<const Backend>> OpenBackend(const ProgramOptions& options) {
  if (options.plugin.empty() && !options.plugin_options.empty())
    return Error{"there are plugin options, but no plugin to give them to"};
  if (options.plugin.empty()) return OpenXlaBackend(options.threads, options.allow_xla_mismatch);
  if (options.threads) return Error{"a plugin chooses its own threads; leave `threads` at 0"};
  return OpenPjrtBackend(options.plugin, options.plugin_options);
}

}  // namespace

std::vector<Shape> ShapesOf(const std::vector<DeviceTensor>& tensors) {
  std::vector<Shape> shapes;
  for (const DeviceTensor& tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

Result<Program> LoadedProgram::Load(std::string_view bytes, const ProgramOptions& options) {
  bytes = WithoutByteOrderMark(bytes);
  RJ_ASSIGN_OR_RETURN(Artifact artifact, Inspect(bytes));
  RJ_ASSIGN_OR_RETURN(const auto backend, OpenBackend(options));
  RJ_RETURN_IF_ERROR(backend->Admit(artifact));
  if (!options.allow_edited) {
    RJ_RETURN_IF_ERROR(CheckIntact(artifact));
  }
  bytes = artifact.Code(bytes);
  // MLIR reads a text up to a null, which a view need not have.
  std::string terminated;
  if (artifact.format == kRjStablehlo && !StartsWith(bytes, kMlirMagic)) bytes = terminated = bytes;
  if (artifact.format == kRjStablehlo && !artifact.manifest) {
    RJ_RETURN_IF_ERROR(FindOpenSizes(bytes, artifact));
  }

  const auto self = std::make_shared<LoadedProgram>(
      std::move(artifact), CachedCompiler(backend, options.cache), options.max_specializations);
  const std::optional<Manifest>& manifest = self->artifact_.manifest;
  if (manifest) {
    self->signature_ = manifest->signature;
    self->signature_.outputs.resize(self->signature_.outputs.size() - manifest->checks.num_outputs);
  }
  if (const auto& declared = self->artifact_.declared_inputs) {
    self->signature_.inputs = declared->specs;
  }
  RJ_RETURN_IF_ERROR(self->BindWeightFiles(options.weights));
  if (self->artifact_.has_open_sizes()) {
    self->content_ = bytes;
  } else {
    RJ_ASSIGN_OR_RETURN(self->executable_, self->compiler_.Compile({self->artifact_, bytes, {}}));
    if (!manifest) self->signature_ = self->executable_->signature();
  }
  return Program(self);
}

Result<> LoadedProgram::BindWeightFiles(const std::vector<std::string>& files) {
  RJ_ASSIGN_OR_RETURN(std::vector<Tensor> weights, BindWeights(files, signature_));
  for (Tensor& weight : weights) {
    RJ_ASSIGN_OR_RETURN(weights_.emplace_back(), backend().Upload(std::move(weight)));
  }
  return {};
}

Result<std::vector<DeviceTensor>> LoadedProgram::Parameters(std::vector<DeviceTensor> inputs,
                                                            bool needs_values) const {
  if (inputs.size() != signature_.inputs.size()) {
    return Error{"got " + std::to_string(inputs.size()) + " inputs, but the program takes " +
                 std::to_string(signature_.inputs.size()) + " (" + Describe(signature_.inputs) +
                 ")"};
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = signature_.inputs[i];
    const Tensor& host = DeviceMemory::Host(inputs[i]);
    const auto& buffer = DeviceMemory::Buffer(inputs[i]);
    if (host.dtype() != spec.dtype || !spec.Accepts(host.shape())) {
      return Error{"the input " + spec.name + " must be " + spec.TypeString() + ", but is " +
                   host.TypeString()};
    }
    if (buffer && &buffer->backend() != &backend()) {
      return Error{"the input " + spec.name + " is on another device; pass its ToHost()"};
    }
    if (needs_values && !buffer && !host.bytes() && host.size())
      return Error{"the input " + spec.name + " is null"};
  }
  if (const auto& declared = artifact_.declared_inputs) {
    std::vector<DeviceTensor> kept;
    for (const size_t index : declared->kept) kept.push_back(std::move(inputs[index]));
    return kept;
  }
  if (weights_.empty()) return inputs;
  std::vector<DeviceTensor> parameters(inputs.size() + weights_.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    parameters[signature_.inputs[i].index] = std::move(inputs[i]);
  for (size_t i = 0; i < weights_.size(); ++i)
    parameters[signature_.weights[i].index] = weights_[i];
  return parameters;
}

Result<std::vector<DeviceTensor>> LoadedProgram::RunUnchecked(
    std::vector<DeviceTensor> inputs) const {
  RJ_ASSIGN_OR_RETURN(std::vector<DeviceTensor> parameters, Parameters(std::move(inputs)));
  RJ_ASSIGN_OR_RETURN(const auto executable, ExecutableFor(parameters));
  return executable->Run(std::move(parameters));
}

Compiled LoadedProgram::ExecutableFor(const std::vector<DeviceTensor>& parameters) const {
  if (executable_) return executable_;
  return specializations_.Get(compiler_, {artifact_, content_, ShapesOf(parameters)});
}

}  // namespace rules_jax
