// Turns StableHLO into what a PJRT plugin can take.
#include "absl/status/status_macros.h"
#include "cc_consumer/xla/hlo.h"
#include "cc_consumer/xla/specialize.h"
#include "cc_consumer/xla/undeclared.h"

namespace rules_jax::xla_library {
namespace {

absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> Read(const RjSource& source,
                                                       mlir::MLIRContext& context) {
  if (!source.has_open_sizes) return xla::ParseMlirModuleString(View(source.content), context);
  ABSL_ASSIGN_OR_RETURN(const std::string specialized, Specialize(source));
  return xla::ParseMlirModuleString(specialized, context);
}

}  // namespace

absl::StatusOr<std::string> RewriteStablehlo(const RjSource& source, const char* version) {
  if (source.platform_index >= 0) {
    // By way of HLO, whose parameters can be edited without MLIR's headers.
    ABSL_ASSIGN_OR_RETURN(const xla::XlaComputation computation, ReadComputation(source));
    return ToStablehlo(computation, version);
  }
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const auto module = Read(source, context);
  if (!module.ok()) return module.status();
  return xla::SerializeUsingVersionedStablehlo(module->op, version, /*in_place=*/true,
                                               /*allow_mixed_serialization=*/false);
}

}  // namespace rules_jax::xla_library
