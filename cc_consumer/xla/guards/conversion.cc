#include "cc_consumer/xla/guards/conversion.h"

#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/hlo.h"
#include "cc_consumer/xla/undeclared.h"

namespace rules_jax::xla_library {

// MLIR's headers are out of reach, so this edits the HLO of a conversion that simplifies nothing.
absl::StatusOr<std::optional<std::string>> WithSignedIndices(std::string_view module) {
  if (!AreGuardsOn()) return std::nullopt;
  xla::XlaComputation computation;
  {
    mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
    const auto parsed = xla::ParseMlirModuleString(module, context);
    if (!parsed.ok()) return parsed.status();
    ABSL_RETURN_IF_ERROR(xla::ExportShardyForHloRoundTrip(parsed->op));
    xla::HloProto plain;
    // It lacks a few operations that the usual conversion simplifies away.
    if (!xla::ConvertStablehloWithManyArgsToHloProto(parsed->op, &plain, false).ok())
      return std::nullopt;
    *computation.mutable_proto() = std::move(*plain.mutable_hlo_module());
  }
  ABSL_ASSIGN_OR_RETURN(const auto converted, ToModule(computation));
  ABSL_ASSIGN_OR_RETURN(const int widened, ApplyEverywhere(*converted, WidenIndices));
  if (!widened) return std::nullopt;
  Overwrite(computation, *converted);
  return ToStablehlo(computation, RulesJaxXlaApi()->stablehlo_version);
}

}  // namespace rules_jax::xla_library
