#include "cc_consumer/native/hosted/embedded_program.h"

#include <cstring>

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/native/message.h"

namespace rules_jax::native {
namespace {

Result<Program> Load(std::string_view hlo, const EmbeddedProgram::CustomCall* custom_calls,
                     int threads) {
  for (const auto* call = custom_calls; call->target; ++call) {
    RJ_RETURN_IF_ERROR(Program::RegisterCustomCall(call->target, call->handler));
  }
  ProgramOptions options;
  options.threads = threads;
  return Program::FromBytes(hlo, options);
}

}  // namespace

struct EmbeddedProgram::Loaded {
  Result<Program> program;
};

EmbeddedProgram::EmbeddedProgram(const char* hlo, size_t size, const CustomCall* custom_calls,
                                 int threads)
    : loaded_(new Loaded{Load({hlo, size}, custom_calls, threads)}) {}

const char* EmbeddedProgram::error() const {
  return loaded_->program.ok() ? nullptr : loaded_->program.error().c_str();
}

const char* EmbeddedProgram::Run(const void* const* inputs, const int64_t* open_sizes,
                                 void* const* outputs) const {
  std::vector<DeviceTensor> views;
  for (const TensorSpec& spec : loaded_->program->signature().inputs) {
    views.push_back(Tensor::View(spec.dtype, inputs[spec.index], spec.ShapeWith(open_sizes)));
  }
  // The generated code reads the hidden outputs, as it does for the native backend.
  const auto results = LoadedProgram::Of(*loaded_->program).RunUnchecked(std::move(views));
  if (!results.ok()) return KeepMessage(results.error().c_str());
  for (const DeviceTensor& on_device : *results) {
    const Tensor result = *on_device.ToHost();  // It cannot fail without a plugin.
    void* output = *outputs++;
    if (result.size()) std::memcpy(output, result.bytes(), result.byte_size());
  }
  return nullptr;
}

}  // namespace rules_jax::native
