#include "cc_consumer/xla/aot/operations_json.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/json/json.h"

namespace rules_jax::xla_library {
namespace {

constexpr int64_t kMaxDescribedElements = 256;

void DescribeOperation(const xla::HloInstruction& instruction, xla::HloInstructionProto& proto) {
  const xla::Shape& shape = instruction.shape();
  if (instruction.IsConstant() &&
      (!shape.IsArray() || xla::ShapeUtil::ElementsIn(shape) > kMaxDescribedElements)) {
    instruction.HloInstruction::ToProto(&proto);  // Without a copy of the value.
  } else {
    instruction.ToProto(&proto);
  }
  proto.clear_metadata();
  if (instruction.opcode() != xla::HloOpcode::kCustomCall) proto.clear_backend_config();
  proto.clear_frontend_attributes();
  proto.clear_statistics_viz();
  proto.clear_original_value();
}

}  // namespace

absl::StatusOr<std::string> ComputationsAsJson(const xla::HloModule& module) {
  google::protobuf::json::PrintOptions options;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::vector<std::string> computations;
  for (const xla::HloComputation* computation : module.MakeComputationPostOrder()) {
    xla::HloComputationProto proto;
    proto.set_id(computation->unique_id());
    proto.set_root_id(computation->root_instruction()->unique_id());
    for (const xla::HloInstruction* instruction : computation->MakeInstructionPostOrder())
      DescribeOperation(*instruction, *proto.add_instructions());
    ABSL_RETURN_IF_ERROR(
        google::protobuf::json::MessageToJsonString(proto, &computations.emplace_back(), options));
  }
  return "[" + absl::StrJoin(computations, ",") + "]";
}

}  // namespace rules_jax::xla_library
