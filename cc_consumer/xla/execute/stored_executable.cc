#include "cc_consumer/xla/execute/stored_executable.h"

#include <cstring>
#include <map>

#include "cc_consumer/internal/huge_pages.h"
#include "xla/service/cpu/executable.pb.h"

namespace rules_jax::xla_library {
namespace {

// A smaller one loads quickly, and would slow each call as a parameter.
constexpr int64_t kMinSeparateConstantBytes = 256 << 10;

// Then come the proto, and the constants, each filled up to the alignment.
struct StoredHeader {
  uint64_t proto_bytes, num_constants;
};

size_t Aligned(size_t size) { return (size + kRjAlignment - 1) / kRjAlignment * kRjAlignment; }

// By the instruction that defines a buffer in it.
std::map<int64_t, xla::BufferAllocationProto*> ConstantAllocations(
    xla::BufferAssignmentProto& buffers) {
  std::map<int64_t, int64_t> definers;
  for (const xla::LogicalBufferProto& buffer : buffers.logical_buffers())
    definers[buffer.id()] = buffer.defined_at().instruction_id();
  std::map<int64_t, xla::BufferAllocationProto*> allocations;
  for (xla::BufferAllocationProto& allocation : *buffers.mutable_buffer_allocations()) {
    if (!allocation.is_constant() || allocation.maybe_live_out()) continue;
    for (const auto& part : allocation.assigned())
      allocations[definers.at(part.logical_buffer_id())] = &allocation;
  }
  return allocations;
}

// Returns the value of each new parameter. Kernels name buffers by allocation, and those stay.
std::vector<const xla::Literal*> MakeParametersOfConstants(
    const xla::HloModule& module, xla::cpu::CompilationResultProto& proto) {
  std::map<std::string_view, const xla::Literal*> large;
  for (const xla::HloInstruction* instruction : module.entry_computation()->instructions()) {
    const xla::Shape& shape = instruction->shape();
    if (instruction->IsConstant() && shape.IsArray() &&
        !xla::primitive_util::IsSubByteNonPredType(shape.element_type()) &&
        instruction->literal().shape() == shape &&
        instruction->literal().size_bytes() >= kMinSeparateConstantBytes) {
      large[instruction->name()] = &instruction->literal();
    }
  }

  const auto allocations = ConstantAllocations(*proto.mutable_buffer_assignment());
  xla::HloModuleProto& hlo = *proto.mutable_hlo_module()->mutable_hlo_module();
  std::vector<const xla::Literal*> values;
  for (xla::HloComputationProto& entry : *hlo.mutable_computations()) {
    if (entry.id() != hlo.entry_computation_id()) continue;
    for (xla::HloInstructionProto& instruction : *entry.mutable_instructions()) {
      const auto allocation = allocations.find(instruction.id());
      if (!large.count(instruction.name()) || allocation == allocations.end()) continue;
      const int number = entry.program_shape().parameters_size();
      instruction.set_opcode("parameter");
      instruction.set_parameter_number(number);
      instruction.clear_literal();
      allocation->second->set_is_constant(false);
      allocation->second->set_is_entry_computation_parameter(true);
      allocation->second->set_parameter_number(number);
      for (xla::ProgramShapeProto* signature :
           {entry.mutable_program_shape(), hlo.mutable_host_program_shape(),
            proto.mutable_hlo_module()->mutable_config()->mutable_entry_computation_layout()}) {
        *signature->add_parameters() = instruction.shape();
        signature->add_parameter_names(instruction.name());
      }
      values.push_back(large[instruction.name()]);
    }
  }
  return values;
}

}  // namespace

absl::StatusOr<std::string> StoredExecutable::Write(xla::LocalClient& client,
                                                    xla::LocalExecutable& executable) {
  xla::cpu::CompilationResultProto proto;
  {
    ABSL_ASSIGN_OR_RETURN(auto exported,
                          client.backend().compiler()->Export(executable.executable()));
    ABSL_ASSIGN_OR_RETURN(const std::string whole, exported->SerializeAsString());
    exported.reset();
    if (!proto.ParseFromString(whole)) return absl::InternalError("XLA's export is no proto");
  }
  const auto constants = MakeParametersOfConstants(executable.executable()->module(), proto);
  const StoredHeader header{proto.ByteSizeLong(), constants.size()};
  size_t size = sizeof header + header.proto_bytes;
  for (const xla::Literal* constant : constants) size += Aligned(constant->size_bytes());

  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.reserve(size);
  proto.AppendToString(&bytes);
  for (const xla::Literal* constant : constants) {
    bytes.append(static_cast<const char*>(constant->untyped_data()), constant->size_bytes());
    bytes.append(Aligned(constant->size_bytes()) - constant->size_bytes(), '\0');
  }
  return bytes;
}

absl::StatusOr<StoredExecutable> StoredExecutable::Read(xla::LocalClient& client,
                                                        std::string_view bytes) {
  const absl::Status misfit = absl::DataLossError("the sizes in it do not add up");
  StoredHeader header;
  if (bytes.size() < sizeof header) return misfit;
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.proto_bytes > bytes.size()) return misfit;

  StoredExecutable stored;
  ABSL_ASSIGN_OR_RETURN(stored.executable,
                        client.Load(std::string(bytes.substr(0, header.proto_bytes)), {}));
  bytes.remove_prefix(header.proto_bytes);
  stored.memory.reset(AllocateToFill(bytes.size(), kRjAlignment));
  if (!stored.memory) return absl::ResourceExhaustedError("cannot allocate its constants");
  std::memcpy(stored.memory.get(), bytes.data(), bytes.size());

  const auto& layout = stored.executable->executable()->module().entry_computation_layout();
  if (header.num_constants > layout.parameter_count()) return misfit;
  size_t offset = 0;
  for (int i = layout.parameter_count() - header.num_constants; i < layout.parameter_count(); ++i) {
    stored.constants.push_back(static_cast<char*>(stored.memory.get()) + offset);
    offset += Aligned(xla::ShapeUtil::ByteSizeOf(layout.parameter_shape(i)));
  }
  if (offset != bytes.size()) return misfit;
  return stored;
}

}  // namespace rules_jax::xla_library
