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

absl::Status ApplyGuards(xla::XlaComputation& computation) {
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  // The program may come from anywhere, and the guards trust its shapes.
  xla::HloVerifier verifier(/*layout_sensitive=*/false, /*allow_mixed_precision=*/true);
  ABSL_RETURN_IF_ERROR(verifier.Run(module.get()).status());
  if (!AreGuardsOn()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(InlineCalls(*module));
  int changes = 0;
  for (const auto guard : {WidenIndices, IndexEveryUpdate, ClampStarts, SliceOffNegativePadding,
                           HideOperandOfLongWindow, HideIrregularTripCount, KeepComparisonWithZero,
                           SeparateInitialValue, LongMatvecToSum, RestoreNan, KeepFromYnn}) {
    ABSL_ASSIGN_OR_RETURN(const int count, ApplyEverywhere(*module, guard));
    changes += count;
  }
  if (changes) Overwrite(computation, *module);
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
