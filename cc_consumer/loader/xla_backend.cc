#include "cc_consumer/loader/xla_backend.h"

#include <cstdlib>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/loader/host_cpu.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/loader/xla_source.h"

namespace rules_jax {
namespace {

static_assert(Tensor::kAlignment == kRjAlignment);

constexpr int kMaxThreads = 1024;

bool Agree(const std::vector<TensorSpec>& declared, const std::vector<TensorSpec>& compiled) {
  return std::equal(declared.begin(), declared.end(), compiled.begin(), compiled.end(),
                    [](const TensorSpec& a, const TensorSpec& b) {
                      return a.dtype == b.dtype && (a.shape == b.shape || a.Accepts(b.shape));
                    });
}

class XlaBackend : public Backend {
 public:
  XlaBackend(const RjXlaApi* xla, int threads, bool allow_xla_mismatch)
      : xla_(xla), threads_(threads), allow_xla_mismatch_(allow_xla_mismatch) {}

  Result<> Admit(const Artifact& artifact) const override {
    RJ_RETURN_IF_ERROR(PlatformIndex(artifact, "cpu"));
    if (!allow_xla_mismatch_) {
      RJ_RETURN_IF_ERROR(CheckWriter(artifact, xla_->identity));
    }
    if (threads_ && artifact.is_graph()) {
      return Error{
          "TensorFlow chooses a GraphDef's threads; leave `threads` at 0, or use jax_to_hlo"};
    }
    return ProvideCustomCalls(artifact.manifest);
  }

  Compiled Compile(const Source& source) const override {
    const XlaSource converted(source, *PlatformIndex(source.artifact, "cpu"), threads_);
    RjExecutable* compiled = nullptr;
    RJ_RETURN_IF_ERROR(InContext(std::string("cannot compile this ") + source.artifact.kind(),
                                 ToResult(xla_->compile(converted.get(), &compiled))));
    return Adopt(source, compiled);
  }

  Result<DeviceTensor> Upload(Tensor tensor) const override {
    return DeviceTensor(std::move(tensor));
  }

  bool CanSerialize(const Artifact& artifact) const override { return !artifact.is_graph(); }

  Compiled Deserialize(const Source& source, std::string_view bytes) const override {
    RjExecutable* loaded = nullptr;
    RJ_RETURN_IF_ERROR(
        ToResult(xla_->deserialize({bytes.data(), bytes.size()}, threads_, &loaded)));
    return Adopt(source, loaded);
  }

  Fingerprint fingerprint() const override {
    const int guards = std::getenv(kRjUnguarded) ? 0 : kRjGuardsVersion;
    return {
        xla_->identity,
        kJaxFlags + (" threads=" + std::to_string(threads_)) + " guards=" + std::to_string(guards),
        DescribeHostCpu()};
  }

 private:
  Compiled Adopt(const Source& source, RjExecutable* compiled) const {
    const auto executable = std::make_shared<const XlaExecutable>(xla_, compiled);
    RJ_RETURN_IF_ERROR(executable->CheckSignature(source.artifact));
    return Compiled(executable);
  }

  const RjXlaApi* xla_;
  int threads_;
  bool allow_xla_mismatch_;
};

}  // namespace

Result<std::shared_ptr<const Backend>> OpenXlaBackend(int threads, bool allow_xla_mismatch) {
  if (threads < 0 || threads > kMaxThreads) {
    return Error{"`threads` must be 0 to " + std::to_string(kMaxThreads) + ", not " +
                 std::to_string(threads)};
  }
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  return {std::make_shared<const XlaBackend>(xla, threads, allow_xla_mismatch)};
}

Result<std::vector<RjArgument>> AsArguments(std::vector<DeviceTensor>& parameters) {
  std::vector<RjArgument> arguments;
  arguments.reserve(parameters.size());
  for (DeviceTensor& parameter : parameters) {
    Tensor& tensor = DeviceMemory::Host(parameter);
    if (!tensor.bytes() || reinterpret_cast<uintptr_t>(tensor.bytes()) % Tensor::kAlignment) {
      RJ_ASSIGN_OR_RETURN(tensor, tensor.ConvertTo(tensor.dtype()));
    }
    arguments.push_back({const_cast<void*>(tensor.bytes()), false});
  }
  return arguments;
}

void DescribedSignature::Add(void* context, bool is_input, const RjShape* shape, bool donated) {
  DescribedSignature& self = *static_cast<DescribedSignature*>(context);
  std::vector<TensorSpec>& specs = is_input ? self.signature.inputs : self.signature.outputs;
  TensorSpec& spec = specs.emplace_back();
  spec.index = specs.size() - 1;
  spec.name = (is_input ? "arg" : "out.") + std::to_string(spec.index);
  if (!is_input) specs[0].name = spec.index ? "out.0" : "out";
  spec.shape.assign(shape->dims, shape->dims + shape->rank);
  for (const int64_t size : spec.shape) {
    spec.symbols.push_back(size == TensorSpec::kOpen ? TensorSpec::kUnnamed : "");
  }
  spec.donated = donated;
  if (const auto dtype = DTypeFromName(shape->dtype)) {
    spec.dtype = *dtype;
  } else {
    self.unknown_dtype = shape->dtype;
  }
}

Result<> DescribedSignature::CheckTypes() const {
  if (unknown_dtype.empty()) return {};
  return Error{"cannot pass a parameter or result of type " + unknown_dtype};
}

XlaExecutable::XlaExecutable(const RjXlaApi* xla, RjExecutable* executable)
    : xla_(xla), executable_(executable) {
  xla_->describe(executable_, DescribedSignature::Add, &described_);
}

Result<> XlaExecutable::CheckSignature(const Artifact& artifact) const {
  RJ_RETURN_IF_ERROR(described_.CheckTypes());
  if (!artifact.manifest) return {};
  const Signature& declared = artifact.manifest->signature;
  if (Agree(declared.inputs, signature().inputs) && Agree(declared.outputs, signature().outputs))
    return {};
  return Error{"it is cut short or was edited: it declares " + declared.ToString() +
               ", but it computes " + signature().ToString()};
}

Result<std::vector<DeviceTensor>> XlaExecutable::Run(std::vector<DeviceTensor> parameters) const {
  RJ_ASSIGN_OR_RETURN(std::vector<RjArgument> arguments, AsArguments(parameters));
  for (size_t i = 0; i < parameters.size(); ++i) {
    arguments[i].given_up =
        signature().inputs[i].donated && TensorMemory::Release(DeviceMemory::Host(parameters[i]));
  }

  struct Collector {
    const std::vector<TensorSpec>& specs;
    std::vector<DeviceTensor> results;
  } collector{signature().outputs, {}};
  collector.results.reserve(signature().outputs.size());
  const RjOnResult collect = [](void* context, const int64_t* dims, size_t rank, void* data) {
    auto& [specs, results] = *static_cast<Collector*>(context);
    results.push_back(TensorMemory::Adopt(specs[results.size()].dtype, {dims, dims + rank}, data));
  };
  RJ_RETURN_IF_ERROR(ToResult(xla_->execute(executable_, arguments.data(), collect, &collector)));
  return std::move(collector.results);
}

Result<std::string> XlaExecutable::Serialize() const {
  std::string bytes;
  RJ_RETURN_IF_ERROR(ToResult(xla_->serialize(executable_, KeepBytes, &bytes)));
  return bytes;
}

}  // namespace rules_jax
