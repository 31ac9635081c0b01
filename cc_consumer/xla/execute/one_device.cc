#include "cc_consumer/xla/execute/one_device.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cc_consumer/xla/hlo.h"
#include "cc_consumer/xla/opcodes.h"
#include "xla/hlo/ir/hlo_module.h"

namespace rules_jax::xla_library {
namespace {

bool HasReplicaGroups(std::string_view opcode) {
  for (const char* stem : {"all-gather", "all-reduce", "all-to-all", "collective-broadcast",
                           "collective-reduce", "ragged-all-to-all", "reduce-scatter"}) {
    if (absl::StartsWith(opcode, stem)) return !absl::EndsWith(opcode, "-done");
  }
  return false;
}

absl::Status SpansDevices(std::string_view name) {
  return absl::UnimplementedError(
      absl::StrCat("the collective operation ", name,
                   " spans several devices, but a program runs on one. Export the function for a "
                   "mesh of one device"));
}

// Groups have several encodings in a proto, and one in a module.
absl::Status CheckReplicaGroups(const xla::XlaComputation& program) {
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(program));
  const auto has_peers = [](const auto& group) { return group.replica_ids_size() > 1; };
  for (const xla::HloComputation* computation : module->computations()) {
    for (const xla::HloInstruction* instruction : computation->instructions()) {
      if (HasReplicaGroups(OpcodeName(instruction->opcode())) &&
          absl::c_any_of(instruction->replica_groups(), has_peers)) {
        return SpansDevices(instruction->name());
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

const xla::DeviceAssignment& OneDevice() {
  static const auto& assignment = *[] {
    auto* one = new xla::DeviceAssignment(1, 1);
    (*one)(0, 0) = 0;
    return one;
  }();
  return assignment;
}

absl::Status CheckRunsOnOneDevice(const xla::XlaComputation& program) {
  bool has_groups = false;
  for (const xla::HloComputationProto& computation : program.proto().computations()) {
    for (const xla::HloInstructionProto& instruction : computation.instructions()) {
      const std::string_view opcode = instruction.opcode();
      if (opcode == "infeed" || opcode == "outfeed" || opcode == "send" || opcode == "recv") {
        return absl::UnimplementedError(
            absl::StrCat("it has the operation ", opcode,
                         ", but a program exchanges data only through its parameters and results"));
      }
      for (const xla::SourceTarget& pair : instruction.source_target_pairs()) {
        if (pair.source() != pair.target()) return SpansDevices(instruction.name());
      }
      has_groups |= HasReplicaGroups(opcode);
    }
  }
  return has_groups ? CheckReplicaGroups(program) : absl::OkStatus();
}

}  // namespace rules_jax::xla_library
