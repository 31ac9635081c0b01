#include "cc_consumer/xla/c_api.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <string>

#include "cc_consumer/lapack/lapack.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/execute/print_handler.h"
#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/large_constants.h"
#include "cc_consumer/xla/undeclared.h"
#include "xla/debug_options_flags.h"
#include "xla/ffi/ffi_api.h"
#include "xla/ffi/ffi_registry.h"
#include "xla_identity.h"

namespace rules_jax::xla_library {
namespace {

// No exception may cross into callers, who may be built without them.
template <typename Function>
RjError Guard(Function function) {
  try {
    const absl::Status status = function();
    return status.ok() ? nullptr : strdup(std::string(status.message()).c_str());
  } catch (const std::exception& exception) {
    return strdup(exception.what());
  }
}

RjError WriteHloFile(const char* stablehlo_path, const char* constants_path,
                     const char* proto_path) {
  return Guard([&] { return WriteHlo(stablehlo_path, constants_path, proto_path); });
}

RjError WriteHloTextFile(const RjSource* source, const char* path) {
  return Guard([&] { return WriteHloText(*source, path); });
}

absl::Status HandOver(Compiled compiled, RjExecutable** executable) {
  if (compiled.ok()) *executable = compiled->release();
  return compiled.status();
}

absl::Status HandOver(const absl::StatusOr<std::string>& bytes, RjOnBytes on_bytes, void* context) {
  if (bytes.ok()) on_bytes(context, {bytes->data(), bytes->size()});
  return bytes.status();
}

RjError Compile(const RjSource* source, RjExecutable** executable) {
  return Guard([&] {
    const bool is_graph = source->format == kRjGraphDef || source->format == kRjGraphDefText;
    return HandOver(is_graph ? LoadGraphDef(*source) : CompileWithXla(*source), executable);
  });
}

void Describe(const RjExecutable* executable, RjOnShape on_shape, void* context) {
  executable->Describe(on_shape, context);
}

RjError Execute(const RjExecutable* executable, const RjArgument* arguments, RjOnResult on_result,
                void* context) {
  return Guard([&] { return executable->Execute(arguments, on_result, context); });
}

void Destroy(RjExecutable* executable) { delete executable; }

RjError RegisterCustomCall(const char* target, void* handler) {
  return Guard([&] {
    XLA_FFI_Handler_Bundle bundle{};
    bundle.execute = reinterpret_cast<XLA_FFI_Handler*>(handler);
    return xla::ffi::RegisterHandler(xla::ffi::GetXlaFfiApi(), target, "Host", bundle, 0);
  });
}

RjError Initialize(RjOnPrint on_print) {
  xla::GetDebugOptionsFromFlags();
  tensorflow::GetXlaDeviceFlags();
  SeparateReadsFromUpdatesInPlace();
  return RegisterCustomCall("rules_jax.print", PrintHandler(on_print));
}

RjError RegisterLapack(const char* path) {
  if (const std::string error = lapack::Load(path); !error.empty()) return strdup(error.c_str());
  for (const auto& [target, function] : lapack::Handlers()) {
    if (RjError error = RegisterCustomCall(target.c_str(), reinterpret_cast<void*>(function))) {
      return error;
    }
  }
  return nullptr;
}

RjError ListConstants(const RjSource* source, const char* directory) {
  return Guard([&] { return ListLargeConstants(*source, directory); });
}

RjError MakeParameters(const RjSource* source, const int64_t* numbers, size_t count,
                       const char* stamp, const char* path) {
  return Guard([&] { return ConstantsToParameters(*source, {numbers, count}, stamp, path); });
}

RjError SerializeExecutable(const RjExecutable* executable, RjOnBytes on_bytes, void* context) {
  return Guard([&] { return HandOver(executable->Serialize(), on_bytes, context); });
}

RjError DeserializeExecutable(RjBytes bytes, int threads, RjExecutable** executable) {
  return Guard([&] { return HandOver(Deserialize(bytes, threads), executable); });
}

RjError RewriteModule(const RjSource* source, const char* version, RjOnBytes on_bytes,
                      void* context) {
  return Guard([&] { return HandOver(RewriteStablehlo(*source, version), on_bytes, context); });
}

RjError TraceKernels(const RjExecutable* executable, const RjArgument* arguments,
                     RjOnKernel on_kernel, void* context) {
  return Guard([&] { return Trace(*executable, arguments, on_kernel, context); });
}

RjError InterpretSource(const RjSource* source, const RjArgument* arguments, RjOnValue on_value,
                        void* context, int64_t* results, size_t num_results) {
  return Guard(
      [&] { return Interpret(*source, arguments, on_value, context, results, num_results); });
}

RjError DescribeModule(RjBytes module, RjOnShape on_shape, void* context, bool* is_dynamic) {
  return Guard([&] { return DescribeStablehlo(module, on_shape, context, *is_dynamic); });
}

}  // namespace
}  // namespace rules_jax::xla_library

const RjXlaApi* RulesJaxXlaApi() {
  using namespace rules_jax::xla_library;
  static const RjXlaApi api{RULES_JAX_XLA_IDENTITY,
                            RULES_JAX_STABLEHLO_VERSION,
                            Initialize,
                            WriteHloFile,
                            WriteHloTextFile,
                            Compile,
                            Describe,
                            Execute,
                            Destroy,
                            RegisterCustomCall,
                            RegisterLapack,
                            SerializeExecutable,
                            DeserializeExecutable,
                            RewriteModule,
                            TraceKernels,
                            InterpretSource,
                            DescribeModule,
                            ListConstants,
                            MakeParameters};
  return &api;
}
