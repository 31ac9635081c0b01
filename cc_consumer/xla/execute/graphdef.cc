// Runs a GraphDef through TensorFlow's C API.
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/execute/thread_pools.h"
#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/hlo.h"
#include "google/protobuf/message.h"
#include "google/protobuf/text_format.h"
#include "tensorflow/c/c_api.h"

namespace rules_jax::xla_library {
namespace {

template <auto kDelete>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    kDelete(object);
  }
};
template <typename T, auto kDelete>
using Owned = std::unique_ptr<T, Deleter<kDelete>>;
using OwnedTensor = Owned<TF_Tensor, TF_DeleteTensor>;

class TfStatus {
 public:
  operator TF_Status*() const { return status_.get(); }
  absl::Status Get() const {
    return TF_GetCode(*this) == TF_OK ? absl::OkStatus() : absl::InternalError(TF_Message(*this));
  }

 private:
  Owned<TF_Status, TF_DeleteStatus> status_{TF_NewStatus()};
};

void DeleteSession(TF_Session* session) { TF_DeleteSession(session, TfStatus()); }

namespace pb = google::protobuf;

// Reflection spares this file TensorFlow's generated headers.
absl::StatusOr<std::unique_ptr<pb::Message>> Parse(const char* type, std::string_view content,
                                                   bool is_text) {
  const pb::Descriptor* descriptor =
      pb::DescriptorPool::generated_pool()->FindMessageTypeByName(type);
  if (!descriptor) return absl::InternalError(std::string("TensorFlow lacks ") + type);
  std::unique_ptr<pb::Message> message(
      pb::MessageFactory::generated_factory()->GetPrototype(descriptor)->New());
  if (is_text ? pb::TextFormat::ParseFromString(content, message.get())
              : message->ParseFromString(content)) {
    return message;
  }
  return absl::InvalidArgumentError(std::string("it is not a complete ") + type);
}

const pb::FieldDescriptor* Field(const pb::Message& message, const char* name) {
  return message.GetDescriptor()->FindFieldByName(name);
}

// The element of the repeated field `list` whose string `key` is `wanted`, or null.
pb::Message* FindElement(pb::Message& message, const char* list, const char* key,
                         std::string_view wanted) {
  const pb::Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < reflection.FieldSize(message, Field(message, list)); ++i) {
    pb::Message* element = reflection.MutableRepeatedMessage(&message, Field(message, list), i);
    if (element->GetReflection()->GetString(*element, Field(*element, key)) == wanted)
      return element;
  }
  return nullptr;
}

// TensorFlow compiles with the same XLA, so the StableHLO in the graph needs the same guards.
absl::StatusOr<std::string> GuardedGraph(const RjSource& source) {
  ABSL_ASSIGN_OR_RETURN(const auto graph, Parse("tensorflow.GraphDef", View(source.content),
                                                source.format == kRjGraphDefText));
  pb::Message* call = FindElement(*graph, "node", "op", "XlaCallModule");
  pb::Message* attribute = call ? FindElement(*call, "attr", "key", "module") : nullptr;
  if (!attribute) return graph->SerializeAsString();  // The function computes nothing.
  pb::Message* value =
      attribute->GetReflection()->MutableMessage(attribute, Field(*attribute, "value"));
  std::string module = value->GetReflection()->GetString(*value, Field(*value, "s"));

  RjSource wrapped = source;
  wrapped.format = kRjStablehlo;
  wrapped.content = {module.c_str(), module.size()};
  wrapped.platform_index = -1;
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation, ReadComputation(wrapped));
  ABSL_RETURN_IF_ERROR(ApplyGuards(computation));
  ABSL_ASSIGN_OR_RETURN(module, ToStablehlo(computation, RulesJaxXlaApi()->stablehlo_version));
  value->GetReflection()->SetString(value, Field(*value, "s"), std::move(module));
  return graph->SerializeAsString();
}

// TensorFlow starts its threads once for the whole process.
absl::Status CheckNotForked() {
  static const int first_used_in = ForkCount();
  if (first_used_in == ForkCount()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "TensorFlow cannot run a GraphDef in a process that was forked after loading one. Load it "
      "only after the fork, or use jax_to_hlo or jax_to_stablehlo");
}

const char* XlaName(TF_DataType type) {
  static const auto& names = *new std::map<TF_DataType, const char*>{
      {TF_BOOL, "pred"},
      {TF_INT8, "s8"},
      {TF_INT16, "s16"},
      {TF_INT32, "s32"},
      {TF_INT64, "s64"},
      {TF_UINT8, "u8"},
      {TF_UINT16, "u16"},
      {TF_UINT32, "u32"},
      {TF_UINT64, "u64"},
      {TF_BFLOAT16, "bf16"},
      {TF_HALF, "f16"},
      {TF_FLOAT, "f32"},
      {TF_DOUBLE, "f64"},
      {TF_COMPLEX64, "c64"},
      {TF_COMPLEX128, "c128"},
      {TF_FLOAT8_E5M2, "f8e5m2"},
      {TF_FLOAT8_E4M3FN, "f8e4m3fn"},
      {TF_FLOAT8_E4M3FNUZ, "f8e4m3fnuz"},
      {TF_FLOAT8_E4M3B11FNUZ, "f8e4m3b11fnuz"},
      {TF_FLOAT8_E5M2FNUZ, "f8e5m2fnuz"},
  };
  const auto found = names.find(type);
  return found == names.end() ? "unknown" : found->second;
}

// TensorFlow gives XLA no device assignment, without which most collectives fail.
absl::Status HoldsCollective() {
  return absl::UnimplementedError(
      "TensorFlow cannot run the collective operation in this graph. Export it again with "
      "jax_to_tf, which removes the collectives of a mesh of one device");
}

// The operations that are fed, or those that are fetched.
struct Ports {
  std::vector<TF_Output> nodes;
  std::vector<std::vector<int64_t>> dims;

  absl::Status Find(TF_Graph* graph, const RjShape* shapes, size_t count) {
    for (const RjShape* shape = shapes; shape != shapes + count; ++shape) {
      TF_Operation* operation = TF_GraphOperationByName(graph, shape->node);
      if (!operation || TF_OperationNumOutputs(operation) != 1) {
        return absl::InvalidArgumentError(std::string("the graph lacks the node ") + shape->node);
      }
      nodes.push_back({operation, 0});
      dims.emplace_back(shape->dims, shape->dims + shape->rank);
    }
    return absl::OkStatus();
  }

  void Describe(bool is_input, RjOnShape on_shape, void* context) const {
    for (size_t i = 0; i < nodes.size(); ++i) {
      const RjShape shape{XlaName(TF_OperationOutputType(nodes[i])), dims[i].data(), dims[i].size(),
                          nullptr};
      on_shape(context, is_input, &shape, false);
    }
  }
};

class GraphExecutable : public RjExecutable {
 public:
  absl::Status Load(std::string_view graph_def, const RjSource& source) {
    // This collective would crash. The module's bytecode lists the names of its operations.
    constexpr char kPermute[] = "collective_permute_v1";
    if (memmem(graph_def.data(), graph_def.size(), kPermute, sizeof kPermute)) {
      return HoldsCollective();
    }
    const TfStatus status;
    const TF_Buffer buffer{graph_def.data(), graph_def.size(), nullptr};
    const Owned<TF_ImportGraphDefOptions, TF_DeleteImportGraphDefOptions> import(
        TF_NewImportGraphDefOptions());
    TF_GraphImportGraphDef(graph_.get(), &buffer, import.get(), status);
    ABSL_RETURN_IF_ERROR(status.Get());
    ABSL_RETURN_IF_ERROR(feeds_.Find(graph_.get(), source.inputs, source.num_inputs));
    ABSL_RETURN_IF_ERROR(fetches_.Find(graph_.get(), source.outputs, source.num_outputs));

    // The graph is one XLA call, so there is nothing to rewrite or to schedule.
    ABSL_ASSIGN_OR_RETURN(const auto settings, Parse("tensorflow.ConfigProto", R"(
        inter_op_parallelism_threads: -1
        graph_options {
          optimizer_options { opt_level: L0 }
          rewrite_options { disable_meta_optimizer: true }
        })",
                                                     /*is_text=*/true));
    const std::string config = settings->SerializeAsString();
    const Owned<TF_SessionOptions, TF_DeleteSessionOptions> options(TF_NewSessionOptions());
    TF_SetConfig(options.get(), config.data(), config.size(), status);
    ABSL_RETURN_IF_ERROR(status.Get());
    session_.reset(TF_NewSession(graph_.get(), options.get(), status));
    return status.Get();
  }

  void Describe(RjOnShape on_shape, void* context) const override {
    feeds_.Describe(true, on_shape, context);
    fetches_.Describe(false, on_shape, context);
  }

  absl::Status Execute(const RjArgument* arguments, RjOnResult on_result,
                       void* context) const override {
    std::vector<Buffer> given_up;
    std::vector<OwnedTensor> owned;
    std::vector<TF_Tensor*> inputs;
    for (size_t i = 0; i < feeds_.nodes.size(); ++i) {
      if (arguments[i].given_up) given_up.emplace_back(arguments[i].data);
      const TF_DataType type = TF_OperationOutputType(feeds_.nodes[i]);
      const std::vector<int64_t>& dims = feeds_.dims[i];
      size_t size = TF_DataTypeSize(type);
      for (int64_t dim : dims) size *= dim;
      // TensorFlow never writes to a buffer that it does not own.
      inputs.push_back(TF_NewTensor(
          type, dims.data(), dims.size(), arguments[i].data, size, [](void*, size_t, void*) {},
          nullptr));
      owned.emplace_back(inputs.back());
    }
    ABSL_RETURN_IF_ERROR(CheckNotForked());
    if (fetches_.nodes.empty()) return absl::OkStatus();

    const TfStatus status;
    std::vector<TF_Tensor*> outputs(fetches_.nodes.size());
    TF_SessionRun(session_.get(), nullptr, feeds_.nodes.data(), inputs.data(), inputs.size(),
                  fetches_.nodes.data(), outputs.data(), outputs.size(), nullptr, 0, nullptr,
                  status);
    for (TF_Tensor* output : outputs) owned.emplace_back(output);
    if (std::strstr(TF_Message(status), "Device assignment is null")) return HoldsCollective();
    ABSL_RETURN_IF_ERROR(status.Get());

    for (TF_Tensor* output : outputs) {
      std::vector<int64_t> dims(TF_NumDims(output));
      for (size_t i = 0; i < dims.size(); ++i) dims[i] = TF_Dim(output, i);
      const size_t size = TF_TensorByteSize(output);
      Buffer copy = AllocateBuffer(size);
      if (!copy) return absl::ResourceExhaustedError("cannot allocate a result");
      if (size) std::memcpy(copy.get(), TF_TensorData(output), size);
      on_result(context, dims.data(), dims.size(), copy.release());
    }
    return absl::OkStatus();
  }

 private:
  Owned<TF_Graph, TF_DeleteGraph> graph_{TF_NewGraph()};
  Owned<TF_Session, DeleteSession> session_;
  Ports feeds_;
  Ports fetches_;
};

}  // namespace

Compiled LoadGraphDef(const RjSource& source) {
  ABSL_RETURN_IF_ERROR(CheckNotForked());
  EnsureCompilationThreads();
  ABSL_ASSIGN_OR_RETURN(const std::string graph, GuardedGraph(source));
  auto executable = std::make_unique<GraphExecutable>();
  ABSL_RETURN_IF_ERROR(executable->Load(graph, source));
  return executable;
}

}  // namespace rules_jax::xla_library
