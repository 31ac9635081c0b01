// OpenVINO behind hlo_runner's command line, so that one clock times both. It calls the C API of
// the library that $OPENVINO names, with its outputs allocated beforehand.
#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "cc_consumer/runner/runner.h"
#include "openvino/c/openvino.h"

#define OV(name) reinterpret_cast<decltype(&ov_##name)>(dlsym(library, "ov_" #name))

namespace {

using namespace rules_jax;

void* library;

const std::map<ov_element_type_e, DType> kTypes = {
    {F32, DType::kF32}, {I8, DType::kS8}, {I32, DType::kS32}};

void Check(ov_status_e status) {
  if (status == OK) return;
  std::cerr << OV(get_last_err_msg)() << "\n";
  std::exit(1);
}

// The inputs, or the outputs.
struct Side {
  template <typename Count, typename Port>
  Side(ov_compiled_model_t* model, Count count_of, Port port_of) {
    size_t count;
    Check(count_of(model, &count));
    for (size_t i = 0; i < count; ++i) {
      ov_output_const_port_t* port;
      char* name;
      Check(port_of(model, i, &port));
      Check(OV(port_get_any_name)(port, &name));
      Check(OV(port_get_element_type)(port, &types.emplace_back()));
      Check(OV(const_port_get_shape)(port, &shapes.emplace_back()));
      TensorSpec& spec = specs.emplace_back();
      spec.name = name;
      spec.index = i;
      spec.dtype = kTypes.at(types.back());
      spec.shape.assign(shapes.back().dims, shapes.back().dims + shapes.back().rank);
      spec.symbols.resize(spec.shape.size());
    }
  }

  template <typename Set>
  void Bind(ov_infer_request_t* request, const std::vector<Tensor>& tensors, Set set) const {
    for (size_t i = 0; i < specs.size(); ++i) {
      ov_tensor_t* tensor;
      Check(OV(tensor_create_from_host_ptr)(types[i], shapes[i],
                                            const_cast<void*>(tensors[i].bytes()), &tensor));
      Check(set(request, i, tensor));
    }
  }

  std::vector<TensorSpec> specs;
  std::vector<ov_element_type_e> types;
  std::vector<ov_shape_t> shapes;
};

Result<runner::Function> Load(const runner::Options& options) {
  library = dlopen(std::getenv("OPENVINO"), RTLD_NOW);
  if (!library) return Error{dlerror()};
  ov_core_t* core;
  ov_compiled_model_t* model;
  ov_infer_request_t* request;
  Check(OV(core_create)(&core));
  // By default it would round activations to bf16 or to 8 bits, which no other contender does.
  Check(OV(core_compile_model_from_file)(
      core, options.program.c_str(), "CPU", 10, &model, "PERFORMANCE_HINT", "LATENCY",
      "INFERENCE_NUM_THREADS", std::to_string(options.threads).c_str(), "ENABLE_HYPER_THREADING",
      "YES", "INFERENCE_PRECISION_HINT", "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE", "0"));
  Check(OV(compiled_model_create_infer_request)(model, &request));
  const Side in(model, OV(compiled_model_inputs_size), OV(compiled_model_input_by_index));
  const Side out(model, OV(compiled_model_outputs_size), OV(compiled_model_output_by_index));
  runner::Function function;
  function.signature = {in.specs, out.specs, {}};
  function.call = [=, infer = OV(infer_request_infer)](const std::vector<Tensor>& inputs,
                                                       std::vector<Tensor>& outputs) {
    if (outputs.empty()) {
      for (const TensorSpec& spec : out.specs)
        outputs.push_back(*Tensor::Zeros(spec.dtype, spec.shape));
      in.Bind(request, inputs, OV(infer_request_set_input_tensor_by_index));
      out.Bind(request, outputs, OV(infer_request_set_output_tensor_by_index));
    }
    Check(infer(request));
    return Result<>();
  };
  return function;
}

}  // namespace

int main(int argc, char** argv) { return runner::Main({"openvino_peer", true, Load}, argc, argv); }
