// Reads programs into HLO, and writes HLO files.
#include "cc_consumer/xla/hlo.h"

#include <fstream>
#include <string>

#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/files.h"
#include "cc_consumer/xla/guards/conversion.h"
#include "cc_consumer/xla/newer_operations.h"
#include "cc_consumer/xla/specialize.h"
#include "cc_consumer/xla/undeclared.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "xla/debug_options_flags.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/hlo/parser/hlo_parser.h"
#include "xla/layout_util.h"
#include "xla/literal_util.h"
#include "xla/printer.h"

namespace rules_jax::xla_library {
namespace {

absl::StatusOr<xla::XlaComputation> FromStablehlo(std::string_view module) {
  xla::XlaComputation computation;
  ABSL_RETURN_IF_ERROR(xla::ParseMlirModuleStringAndConvertToXlaComputation(
      module, computation, /*use_tuple_args=*/false, /*return_tuple=*/false));
  return computation;
}

xla::HloComputationProto& Entry(xla::HloModuleProto& module) {
  for (xla::HloComputationProto& computation : *module.mutable_computations()) {
    if (computation.id() == module.entry_computation_id()) return computation;
  }
  return *module.mutable_computations()->rbegin();
}

void DropFirstParameter(xla::ProgramShapeProto& shape) {
  shape.mutable_parameters()->DeleteSubrange(0, 1);
  if (shape.parameter_names_size()) shape.mutable_parameter_names()->DeleteSubrange(0, 1);
}

// As a constant, the index lets XLA drop the other platforms' branches, which it could not compile.
absl::Status BindPlatformIndex(int index, xla::HloModuleProto& module) {
  xla::HloComputationProto& entry = Entry(module);
  if (entry.program_shape().parameters().empty()) {
    return absl::InvalidArgumentError("the module lacks its platform parameter");
  }
  for (xla::HloInstructionProto& instruction : *entry.mutable_instructions()) {
    if (instruction.opcode() != "parameter") continue;
    if (instruction.parameter_number() > 0) {
      instruction.set_parameter_number(instruction.parameter_number() - 1);
    } else {
      instruction.set_opcode("constant");
      *instruction.mutable_literal() = xla::LiteralUtil::CreateR0<int32_t>(index).ToProto();
    }
  }
  DropFirstParameter(*entry.mutable_program_shape());
  DropFirstParameter(*module.mutable_host_program_shape());
  for (auto& alias : *module.mutable_input_output_alias()->mutable_entries()) {
    alias.set_parameter_number(alias.parameter_number() - 1);
  }
  for (auto& donor : *module.mutable_buffer_donor()->mutable_entries()) {
    donor.set_parameter_number(donor.parameter_number() - 1);
  }
  return absl::OkStatus();
}

void MakeRowMajor(xla::ShapeProto& shape) {
  for (xla::ShapeProto& element : *shape.mutable_tuple_shapes()) MakeRowMajor(element);
  if (!shape.has_layout()) return;
  const int rank = shape.layout().minor_to_major_size();
  for (int i = 0; i < rank; ++i) shape.mutable_layout()->set_minor_to_major(i, rank - 1 - i);
}

// The converter leaves a transposed result column-major.
void MakeResultsRowMajor(xla::HloModuleProto& module) {
  xla::HloComputationProto& entry = Entry(module);
  MakeRowMajor(*module.mutable_host_program_shape()->mutable_result());
  MakeRowMajor(*entry.mutable_program_shape()->mutable_result());
  for (xla::HloInstructionProto& instruction : *entry.mutable_instructions()) {
    // A custom call's layout is a contract with its handler.
    if (instruction.id() == entry.root_id() && instruction.opcode() != "custom-call") {
      MakeRowMajor(*instruction.mutable_shape());
    }
  }
}

// XLA's passes abort on a schedule, and they choose layouts anew, on which a bitcast depends.
absl::Status CheckUnoptimized(const xla::HloModuleProto& module) {
  bool is_optimized = module.has_schedule();
  for (const xla::HloComputationProto& computation : module.computations()) {
    for (const xla::HloInstructionProto& instruction : computation.instructions()) {
      is_optimized |= instruction.opcode() == "fusion" || instruction.opcode() == "bitcast";
    }
  }
  return is_optimized ? absl::InvalidArgumentError(kRjAlreadyOptimized) : absl::OkStatus();
}

class StreamPrinter : public xla::Printer {
 public:
  explicit StreamPrinter(std::ostream& stream) : stream_(stream) {}
  void Append(const absl::AlphaNum& text) override { stream_.write(text.data(), text.size()); }

 private:
  std::ostream& stream_;
};

// The export has given it signed indices already.
absl::StatusOr<xla::XlaComputation> ReadStablehloFile(const char* path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::string module(file ? static_cast<size_t>(file.tellg()) : 0, '\0');
  if (!file.seekg(0).read(module.data(), module.size())) {
    return FileError(std::string("cannot read ") + path);
  }
  return FromStablehlo(module);
}

// One at a time, so that there is only one copy of the others.
absl::Status FillInConstants(const char* path, xla::HloModuleProto& module) {
  std::ifstream file(path, std::ios::binary);
  for (xla::HloComputationProto& computation : *module.mutable_computations()) {
    for (xla::HloInstructionProto& each : *computation.mutable_instructions()) {
      if (each.custom_call_target() != "rules_jax.constant") continue;
      ABSL_ASSIGN_OR_RETURN(xla::Shape shape, xla::Shape::FromProto(each.shape()));
      xla::LayoutUtil::SetToDefaultLayout(&shape);
      xla::Literal literal(shape);
      file.seekg(std::stoll(each.backend_config()));
      if (!file.read(static_cast<char*>(literal.untyped_data()), literal.size_bytes()))
        return absl::DataLossError(std::string("cannot read a constant from ") + path);
      xla::HloInstructionProto constant;
      constant.set_name(absl::StrCat("constant.large.", each.id()));
      constant.set_opcode("constant");
      constant.set_id(each.id());
      *constant.mutable_shape() = literal.shape().ToProto();
      *constant.mutable_metadata() = each.metadata();
      *constant.mutable_literal() = literal.ToProto();
      each = std::move(constant);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<xla::XlaComputation> ReadComputation(const RjSource& source) {
  const std::string_view content = View(source.content);
  if (source.format == kRjHloText) {
    ABSL_ASSIGN_OR_RETURN(auto module, xla::ParseAndReturnUnverifiedModule(content));
    // The proto has no place for these counts.
    if (module->config().replica_count() > 1 || module->config().num_partitions() > 1) {
      return absl::UnimplementedError(
          "it is for several devices, but a program runs on one. Lower the function for one "
          "device");
    }
    xla::XlaComputation computation(module->ToProto());
    ABSL_RETURN_IF_ERROR(CheckUnoptimized(computation.proto()));
    return computation;
  }
  xla::XlaComputation computation;
  if (source.format == kRjHloProto) {
    if (!computation.mutable_proto()->ParseFromString(content) ||
        computation.proto().computations().empty()) {
      return absl::InvalidArgumentError("it is not a complete HloModuleProto");
    }
    if (source.on_parsed) source.on_parsed(source.context);
    ABSL_RETURN_IF_ERROR(CheckUnoptimized(computation.proto()));
    return computation;
  }
  std::optional<std::string> rewritten;
  if (source.has_open_sizes) {
    ABSL_ASSIGN_OR_RETURN(rewritten, Specialize(source));
  } else {
    rewritten = InOlderOperations(content);
  }
  const std::string_view module = rewritten ? *rewritten : content;
  ABSL_ASSIGN_OR_RETURN(const std::optional<std::string> guarded, WithSignedIndices(module));
  ABSL_ASSIGN_OR_RETURN(computation, FromStablehlo(guarded ? *guarded : module));
  if (source.platform_index >= 0) {
    ABSL_RETURN_IF_ERROR(BindPlatformIndex(source.platform_index, *computation.mutable_proto()));
  }
  return computation;
}

absl::StatusOr<RowMajorSignature> RowMajorSignature::Of(const xla::XlaComputation& computation) {
  ABSL_ASSIGN_OR_RETURN(xla::ProgramShape shape, computation.GetProgramShape());
  xla::LayoutUtil::SetToDefaultLayout(&shape);
  return RowMajorSignature{std::move(shape)};
}

std::vector<const xla::Shape*> RowMajorSignature::parameters() const {
  std::vector<const xla::Shape*> pointers;
  for (const xla::Shape& parameter : shape.parameters()) pointers.push_back(&parameter);
  return pointers;
}

absl::StatusOr<std::unique_ptr<xla::HloModule>> ToModule(const xla::XlaComputation& computation) {
  ABSL_ASSIGN_OR_RETURN(auto config, xla::HloModule::CreateModuleConfigFromProto(
                                         computation.proto(), xla::DebugOptions()));
  return xla::HloModule::CreateFromProto(computation.proto(), config);
}

void Overwrite(xla::XlaComputation& computation, const xla::HloModule& module) {
  const xla::ProgramShapeProto shape = computation.proto().host_program_shape();
  *computation.mutable_proto() = {};  // It holds the weights.
  *computation.mutable_proto() = module.ToProto();
  *computation.mutable_proto()->mutable_host_program_shape() = shape;
}

absl::StatusOr<std::string> ToStablehlo(const xla::XlaComputation& computation,
                                        const char* version) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const auto module = xla::ConvertHloToStablehlo(context, &computation.proto());
  if (!module.ok()) return module.status();
  return xla::SerializeUsingVersionedStablehlo(module->op, version, /*in_place=*/true,
                                               /*allow_mixed_serialization=*/false);
}

absl::Status WriteProto(const xla::HloModuleProto& module, const char* path) {
  std::ofstream file(path, std::ios::binary);
  {
    google::protobuf::io::OstreamOutputStream stream(&file);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    if (!module.SerializeToCodedStream(&coded) && file) {
      return absl::ResourceExhaustedError("the program is past protobuf's limit of 2 GB");
    }
  }
  return Close(path, file);
}

absl::Status WriteHlo(const char* stablehlo_path, const char* constants_path,
                      const char* proto_path) {
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation, ReadStablehloFile(stablehlo_path));
  xla::HloModuleProto& module = *computation.mutable_proto();
  ABSL_RETURN_IF_ERROR(FillInConstants(constants_path, module));
  MakeResultsRowMajor(module);
  module.set_id(0);  // It counts the modules that this process has made.
  return WriteProto(module, proto_path);
}

absl::Status WriteHloText(const RjSource& source, const char* path) {
  ABSL_ASSIGN_OR_RETURN(xla::XlaComputation computation, ReadComputation(source));
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  computation = {};
  std::ofstream file(path);
  StreamPrinter printer(file);
  module->Print(&printer, xla::HloPrintOptions().set_print_large_constants(true));
  return Close(path, file);
}

}  // namespace rules_jax::xla_library
