#include "cc_consumer/xla/guards/guards.h"

#include <cstdlib>

#include "absl/container/flat_hash_set.h"
#include "cc_consumer/xla/c_api.h"
#include "cc_consumer/xla/hlo.h"
#include "xla/hlo/evaluator/hlo_evaluator.h"
#include "xla/service/hlo_verifier.h"

namespace rules_jax::xla_library {

bool AreGuardsOn() { return !std::getenv(kRjUnguarded); }

bool SearchBackFrom(const xla::HloInstruction& value,
                    absl::FunctionRef<NextOperands(const xla::HloInstruction&)> visit) {
  absl::flat_hash_set<const xla::HloInstruction*> seen;
  for (std::vector<const xla::HloInstruction*> pending = {&value}; !pending.empty();) {
    const xla::HloInstruction* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    const NextOperands operands = visit(*next);
    if (!operands) return true;
    pending.insert(pending.end(), operands->begin(), operands->end());
  }
  return false;
}

std::optional<xla::Literal> KnownValueOf(const xla::HloInstruction& value) {
  constexpr int kMostElements = 256, kMostInstructions = 256;
  int count = 0;
  const auto find_obstacle = [&](const xla::HloInstruction& source) -> NextOperands {
    if (++count > kMostInstructions || source.opcode() == xla::HloOpcode::kParameter ||
        source.opcode() == xla::HloOpcode::kCustomCall || source.HasSideEffect() ||
        !source.shape().is_static() ||
        xla::ShapeUtil::ElementsInRecursive(source.shape()) > kMostElements) {
      return std::nullopt;
    }
    return source.operands();
  };
  if (SearchBackFrom(value, find_obstacle)) return std::nullopt;
  absl::StatusOr<xla::Literal> literal =
      xla::HloEvaluator(/*max_loop_iterations=*/0).Evaluate(&value, {}, true);
  if (!literal.ok()) return std::nullopt;
  return *std::move(literal);
}

absl::StatusOr<RewriteCounts> ApplyGuards(xla::HloModule& module, bool uses_ynn) {
  RewriteCounts counts;
  if (!AreGuardsOn()) return counts;
  const auto apply = [&](const char* name, Rewrite guard) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(counts[name], ApplyEverywhere(module, guard));
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(InlineCalls(module));
  ABSL_RETURN_IF_ERROR(apply("widen_indices", WidenIndices));
  ABSL_RETURN_IF_ERROR(apply("index_every_update", IndexEveryUpdate));
  ABSL_RETURN_IF_ERROR(apply("clamp_starts", ClampStarts));
  ABSL_RETURN_IF_ERROR(apply("slice_off_negative_padding", SliceOffNegativePadding));
  ABSL_RETURN_IF_ERROR(apply("hide_operand_of_long_window", HideOperandOfLongWindow));
  ABSL_RETURN_IF_ERROR(apply("hide_irregular_trip_count", HideIrregularTripCount));
  ABSL_RETURN_IF_ERROR(apply("keep_comparison_with_zero", KeepComparisonWithZero));
  ABSL_RETURN_IF_ERROR(apply("separate_initial_value", SeparateInitialValue));
  ABSL_RETURN_IF_ERROR(apply("long_matvec_to_sum", LongMatvecToSum));
  if (!uses_ynn) return counts;
  ABSL_RETURN_IF_ERROR(apply("restore_nan", RestoreNan));
  ABSL_RETURN_IF_ERROR(apply("keep_from_ynn", KeepFromYnn));
  return counts;
}

absl::Status ApplyGuards(xla::XlaComputation& computation) {
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  // The program may come from anywhere, and the guards trust its shapes.
  xla::HloVerifier verifier(/*layout_sensitive=*/false, /*allow_mixed_precision=*/true);
  ABSL_RETURN_IF_ERROR(verifier.Run(module.get()).status());
  ABSL_ASSIGN_OR_RETURN(const RewriteCounts counts, ApplyGuards(*module, /*uses_ynn=*/true));
  if (absl::c_any_of(counts, [](const auto& entry) { return entry.second; }))
    Overwrite(computation, *module);
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
