#include "cc_consumer/xla/large_constants.h"

#include <fstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "cc_consumer/xla/files.h"
#include "cc_consumer/xla/hlo.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/layout_util.h"
#include "xla/primitive_util.h"
#include "xla/service/call_inliner.h"

namespace rules_jax::xla_library {
namespace {

// XLA can fold smaller ones, which is worth a second copy.
constexpr int64_t kLeastSharedBytes = 4 << 10;

struct InlinedModule {
  std::unique_ptr<xla::HloModule> module;
  std::vector<xla::HloInstruction*> large_constants;
};

// What a nested jit closes over is a constant of its own computation until that is inlined.
absl::StatusOr<InlinedModule> ReadInlined(const RjSource& source) {
  ABSL_ASSIGN_OR_RETURN(const xla::XlaComputation computation, ReadComputation(source));
  InlinedModule inlined;
  ABSL_ASSIGN_OR_RETURN(inlined.module, ToModule(computation));
  ABSL_RETURN_IF_ERROR(xla::CallInliner().Run(inlined.module.get()).status());
  for (xla::HloInstruction* each : inlined.module->entry_computation()->instructions()) {
    const xla::Shape& shape = each->shape();
    if (each->IsConstant() && shape.IsArray() &&
        each->literal().size_bytes() >= kLeastSharedBytes &&
        !xla::primitive_util::IsSubByteNonPredType(shape.element_type()) &&
        xla::LayoutUtil::IsMonotonicWithDim0Major(each->literal().shape().layout())) {
      inlined.large_constants.push_back(each);
    }
  }
  return inlined;
}

}  // namespace

absl::Status ListLargeConstants(const RjSource& source, const char* directory) {
  ABSL_ASSIGN_OR_RETURN(const InlinedModule inlined, ReadInlined(source));
  std::ofstream list(std::string(directory) + "/constants.txt");
  std::ofstream values(std::string(directory) + "/constants.bin", std::ios::binary);
  for (const xla::HloInstruction* constant : inlined.large_constants) {
    const xla::Literal& literal = constant->literal();
    list << xla::primitive_util::LowercasePrimitiveTypeName(literal.shape().element_type()) << " "
         << literal.size_bytes() << " " << absl::StrJoin(literal.shape().dimensions(), " ") << "\n";
    values.write(static_cast<const char*>(literal.untyped_data()), literal.size_bytes());
  }
  return Close(std::string("into ") + directory, list, values);
}

absl::Status ConstantsToParameters(const RjSource& source, absl::Span<const int64_t> numbers,
                                   const char* stamp, const char* path) {
  ABSL_ASSIGN_OR_RETURN(const InlinedModule inlined, ReadInlined(source));
  xla::HloComputation& entry = *inlined.module->entry_computation();
  for (const int64_t number : numbers) {
    xla::HloInstruction* constant = inlined.large_constants.at(number);
    xla::HloInstruction* parameter = entry.AddEntryComputationParameter(
        xla::HloInstruction::CreateParameter(entry.num_parameters(), constant->shape(), "shared"));
    ABSL_RETURN_IF_ERROR(entry.ReplaceInstruction(constant, parameter));
  }
  xla::HloModuleProto proto = inlined.module->ToProto();
  proto.set_id(0);  // It counts the modules that this process has made.
  (*proto.mutable_frontend_attributes()->mutable_map())["rules_jax_stamp"] = stamp;
  return WriteProto(proto, path);
}

}  // namespace rules_jax::xla_library
