#include "cc_consumer/loader/executable.h"

#include "cc_consumer/errors.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/tensor_memory.h"

namespace rules_jax {
namespace {

static_assert(Tensor::kAlignment == kRjAlignment);

RjShape ToRjShape(DType dtype, const Shape& shape, const std::string& node) {
  return {DTypeName(dtype), shape.data(), shape.size(), node.c_str()};
}

int PlatformIndex(const Manifest& manifest) {
  const std::vector<std::string>& all = manifest.platforms;
  return all.size() > 1 ? std::find(all.begin(), all.end(), "cpu") - all.begin() : -1;
}

bool Agree(const std::vector<TensorSpec>& declared, const std::vector<TensorSpec>& compiled) {
  return std::equal(declared.begin(), declared.end(), compiled.begin(), compiled.end(),
                    [](const TensorSpec& a, const TensorSpec& b) {
                      return a.dtype == b.dtype && (a.shape == b.shape || a.Accepts(b.shape));
                    });
}

}  // namespace

Executable::Executable(const RjXlaApi* xla, RjExecutable* executable)
    : xla_(xla), executable_(executable) {
  const RjOnShape add = [](void* context, bool is_input, const RjShape* shape, bool donated) {
    Executable& self = *static_cast<Executable*>(context);
    std::vector<TensorSpec>& specs = is_input ? self.signature_.inputs : self.signature_.outputs;
    TensorSpec& spec = specs.emplace_back();
    spec.index = specs.size() - 1;
    spec.name = (is_input ? "arg" : "out.") + std::to_string(spec.index);
    spec.shape.assign(shape->dims, shape->dims + shape->rank);
    spec.symbols.resize(shape->rank);
    spec.donated = donated;
    if (const auto dtype = DTypeFromName(shape->dtype)) {
      spec.dtype = *dtype;
    } else {
      self.unknown_dtype_ = shape->dtype;
    }
  };
  xla_->describe(executable_, add, this);
  if (signature_.outputs.size() == 1) signature_.outputs[0].name = "out";
}

Result<std::shared_ptr<const Executable>> Executable::Compile(const Artifact& artifact,
                                                              std::string_view content,
                                                              const std::vector<Shape>& shapes) {
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  const std::optional<Manifest>& manifest = artifact.manifest;
  std::vector<RjShape> inputs, outputs;
  if (manifest) {
    for (const TensorSpec& spec : manifest->signature.inputs) {
      const Shape& shape = shapes.empty() ? spec.shape : shapes[spec.index];
      inputs.push_back(ToRjShape(spec.dtype, shape, spec.name));
    }
    for (const TensorSpec& spec : manifest->signature.outputs) {
      outputs.push_back(ToRjShape(spec.dtype, spec.shape, manifest->output_nodes[spec.index]));
    }
  }
  const RjSource source{artifact.format,
                        {content.data(), content.size()},
                        inputs.data(),
                        inputs.size(),
                        outputs.data(),
                        outputs.size(),
                        artifact.has_open_sizes(),
                        manifest ? PlatformIndex(*manifest) : -1};
  RjExecutable* compiled = nullptr;
  RJ_RETURN_IF_ERROR(InContext(std::string("cannot compile this ") + artifact.kind(),
                               ToResult(xla->compile(&source, &compiled))));

  auto executable = std::make_shared<const Executable>(xla, compiled);
  if (!executable->unknown_dtype_.empty()) {
    return Error{"cannot pass a parameter or result of type " + executable->unknown_dtype_};
  }
  const Signature& actual = executable->signature();
  if (manifest && !(Agree(manifest->signature.inputs, actual.inputs) &&
                    Agree(manifest->signature.outputs, actual.outputs))) {
    return Error{"it is cut short or was edited: its stamp says " + manifest->signature.ToString() +
                 ", but it computes " + actual.ToString()};
  }
  return executable;
}

Result<std::vector<Tensor>> Executable::Run(std::vector<Tensor> parameters) const {
  for (Tensor& tensor : parameters) {
    if (!tensor.bytes() || reinterpret_cast<uintptr_t>(tensor.bytes()) % Tensor::kAlignment) {
      RJ_ASSIGN_OR_RETURN(tensor, tensor.ConvertTo(tensor.dtype()));
    }
  }
  std::vector<RjArgument> arguments(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const bool given_up = signature_.inputs[i].donated && TensorMemory::Release(parameters[i]);
    arguments[i] = {const_cast<void*>(parameters[i].bytes()), given_up};
  }

  struct Collector {
    const std::vector<TensorSpec>& specs;
    std::vector<Tensor> results;
  } collector{signature_.outputs, {}};
  collector.results.reserve(signature_.outputs.size());
  const RjOnResult collect = [](void* context, const int64_t* dims, size_t rank, void* data) {
    auto& [specs, results] = *static_cast<Collector*>(context);
    results.push_back(TensorMemory::Adopt(specs[results.size()].dtype, {dims, dims + rank}, data));
  };
  RJ_RETURN_IF_ERROR(ToResult(xla_->execute(executable_, arguments.data(), collect, &collector)));
  return std::move(collector.results);
}

}  // namespace rules_jax
