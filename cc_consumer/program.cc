#include "cc_consumer/program.h"

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/weights.h"
#include "cc_consumer/loader/artifact.h"
#include "cc_consumer/loader/executable.h"
#include "cc_consumer/loader/specializations.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/tensor_memory.h"

namespace rules_jax {

class Program::State {
 public:
  explicit State(const ProgramOptions& options) : specializations(options.max_specializations) {}

  Result<> CheckCount(size_t count) const {
    if (count == signature.inputs.size()) return {};
    return Error{"got " + std::to_string(count) + " inputs, but the program takes " +
                 std::to_string(signature.inputs.size()) + " (" + Describe(signature.inputs) + ")"};
  }

  static Result<> CheckInput(const TensorSpec& spec, DType dtype, const Shape& shape) {
    if (dtype == spec.dtype && spec.Accepts(shape)) return {};
    return Error{"the input " + spec.name + " must be " + spec.TypeString() + ", but is " +
                 DTypeName(dtype) + ShapeString(shape)};
  }

  // The inputs and the bound weights, in parameter order.
  std::vector<Tensor> Parameters(std::vector<Tensor> inputs) const {
    if (weights.empty()) return inputs;
    std::vector<Tensor> parameters(inputs.size() + weights.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      parameters[signature.inputs[i].index] = std::move(inputs[i]);
    }
    for (size_t i = 0; i < weights.size(); ++i) parameters[signature.weights[i].index] = weights[i];
    return parameters;
  }

  Result<std::shared_ptr<const Executable>> ExecutableFor(
      const std::vector<Tensor>& parameters) const {
    if (executable) return executable;
    std::vector<Shape> shapes;
    for (const Tensor& parameter : parameters) shapes.push_back(parameter.shape());
    return specializations.Get(artifact, content, shapes);
  }

  Artifact artifact;
  Signature signature;
  std::vector<Tensor> weights;
  // Set when all sizes are fixed. Otherwise `content` is kept, to be compiled for each size.
  std::shared_ptr<const Executable> executable;
  std::string content;
  mutable Specializations specializations;
};

Result<Program> Program::FromBytes(std::string_view bytes, const ProgramOptions& options) {
  if (StartsWith(bytes, "\xef\xbb\xbf")) bytes.remove_prefix(3);  // An editor's byte order mark.
  auto state = std::make_shared<State>(options);
  RJ_ASSIGN_OR_RETURN(state->artifact, Inspect(bytes));
  const Artifact& artifact = state->artifact;
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  RJ_RETURN_IF_ERROR(CheckRunnable(artifact, xla->identity, options.allow_xla_mismatch));
  RJ_RETURN_IF_ERROR(ProvideCustomCalls(artifact.manifest));

  if (artifact.manifest) state->signature = artifact.manifest->signature;
  RJ_ASSIGN_OR_RETURN(state->weights,
                      BindWeights(options.weights, state->signature, InflateWithXla));
  if (artifact.has_open_sizes()) {
    state->content = bytes;
  } else {
    RJ_ASSIGN_OR_RETURN(state->executable, Executable::Compile(artifact, bytes));
    if (!artifact.manifest) state->signature = state->executable->signature();
  }
  return Program(std::move(state));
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

const Signature& Program::signature() const { return state_->signature; }

Result<std::vector<Tensor>> Program::Run(std::vector<Tensor> inputs) const {
  RJ_RETURN_IF_ERROR(state_->CheckCount(inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = signature().inputs[i];
    RJ_RETURN_IF_ERROR(State::CheckInput(spec, inputs[i].dtype(), inputs[i].shape()));
    if (!inputs[i].bytes() && inputs[i].size()) return Error{"the input " + spec.name + " is null"};
  }
  std::vector<Tensor> parameters = state_->Parameters(std::move(inputs));
  RJ_ASSIGN_OR_RETURN(const auto executable, state_->ExecutableFor(parameters));
  return executable->Run(std::move(parameters));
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
  RJ_RETURN_IF_ERROR(state_->CheckCount(input_shapes.size()));
  std::vector<Tensor> placeholders;
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const TensorSpec& spec = signature().inputs[i];
    RJ_RETURN_IF_ERROR(State::CheckInput(spec, spec.dtype, input_shapes[i]));
    placeholders.push_back(Tensor::View(spec.dtype, nullptr, input_shapes[i]));
  }
  RJ_RETURN_IF_ERROR(state_->ExecutableFor(state_->Parameters(std::move(placeholders))));
  return {};
}

size_t Program::num_specializations() const {
  return state_->executable ? 1 : state_->specializations.size();
}

}  // namespace rules_jax
