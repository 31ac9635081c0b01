// ONNX Runtime behind hlo_runner's command line, so that one clock times both. It calls the C API
// of the library that $ONNXRUNTIME names, with its outputs allocated beforehand.
#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "cc_consumer/runner/runner.h"
#include "onnxruntime_c_api.h"

namespace {

using namespace rules_jax;

const OrtApi* api;

const std::map<ONNXTensorElementDataType, DType> kTypes = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DType::kF32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DType::kS8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DType::kS32}};

void Check(OrtStatus* status) {
  if (!status) return;
  std::cerr << api->GetErrorMessage(status) << "\n";
  std::exit(1);
}

OrtSession* Open(const runner::Options& options) {
  OrtEnv* environment;
  OrtSessionOptions* settings;
  OrtSession* session;
  Check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "peer", &environment));
  Check(api->DisableTelemetryEvents(environment));
  Check(api->CreateSessionOptions(&settings));
  Check(api->SetSessionGraphOptimizationLevel(settings, ORT_ENABLE_ALL));
  Check(api->SetIntraOpNumThreads(settings, options.threads));
  Check(api->AddSessionConfigEntry(settings, "session.set_denormal_as_zero", "1"));
  Check(api->CreateSession(environment, options.program.c_str(), settings, &session));
  return session;
}

// The inputs, or the outputs.
struct Side {
  template <typename Count, typename Name, typename Type>
  Side(OrtSession* session, Count count_of, Name name_of, Type type_of) {
    OrtAllocator* allocator;
    size_t count;
    Check(api->GetAllocatorWithDefaultOptions(&allocator));
    Check(count_of(session, &count));
    for (size_t i = 0; i < count; ++i) {
      char* name;
      OrtTypeInfo* info;
      const OrtTensorTypeAndShapeInfo* array;
      size_t rank;
      Check(name_of(session, i, allocator, &name));
      Check(type_of(session, i, &info));
      Check(api->CastTypeInfoToTensorInfo(info, &array));
      Check(api->GetTensorElementType(array, &types.emplace_back()));
      Check(api->GetDimensionsCount(array, &rank));
      TensorSpec& spec = specs.emplace_back();
      spec.name = names.emplace_back(name);
      spec.index = i;
      spec.dtype = kTypes.at(types.back());
      spec.shape.resize(rank);
      spec.symbols.resize(rank);
      Check(api->GetDimensions(array, spec.shape.data(), rank));
    }
  }

  void Bind(const std::vector<Tensor>& tensors) {
    OrtMemoryInfo* memory;
    Check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    for (const TensorSpec& spec : specs) {
      const Tensor& tensor = tensors[spec.index];
      Check(api->CreateTensorWithDataAsOrtValue(
          memory, const_cast<void*>(tensor.bytes()), tensor.byte_size(), spec.shape.data(),
          spec.shape.size(), types[spec.index], &values.emplace_back()));
    }
  }

  std::vector<TensorSpec> specs;
  std::vector<const char*> names;
  std::vector<ONNXTensorElementDataType> types;
  std::vector<OrtValue*> values;
};

Result<runner::Function> Load(const runner::Options& options) {
  void* library = dlopen(std::getenv("ONNXRUNTIME"), RTLD_NOW);
  if (!library) return Error{dlerror()};
  api = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"))()->GetApi(
      ORT_API_VERSION);
  OrtSession* session = Open(options);
  Side in(session, api->SessionGetInputCount, api->SessionGetInputName,
          api->SessionGetInputTypeInfo);
  Side out(session, api->SessionGetOutputCount, api->SessionGetOutputName,
           api->SessionGetOutputTypeInfo);
  runner::Function function;
  function.signature = {in.specs, out.specs, {}};
  function.call = [=](const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) mutable {
    if (outputs.empty()) {
      for (const TensorSpec& spec : out.specs)
        outputs.push_back(*Tensor::Zeros(spec.dtype, spec.shape));
      in.Bind(inputs);
      out.Bind(outputs);
    }
    Check(api->Run(session, nullptr, in.names.data(), in.values.data(), in.values.size(),
                   out.names.data(), out.values.size(), out.values.data()));
    return Result<>();
  };
  return function;
}

}  // namespace

int main(int argc, char** argv) { return runner::Main({"onnx_peer", true, Load}, argc, argv); }
