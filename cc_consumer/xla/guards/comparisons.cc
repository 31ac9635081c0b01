#include "cc_consumer/xla/guards/guards.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// Whether XLA could come to think that it is never negative.
bool MayPassForNonNegative(const HloInstruction* value) {
  while (value->operand_count() == 1 &&
         (value->opcode() == HloOpcode::kBroadcast || value->opcode() == HloOpcode::kConvert ||
          value->opcode() == HloOpcode::kReshape || value->opcode() == HloOpcode::kTranspose)) {
    value = value->operand(0);
  }
  switch (value->opcode()) {
    case HloOpcode::kAbs:
    case HloOpcode::kClamp:
    case HloOpcode::kExp:
    case HloOpcode::kMaximum:
    case HloOpcode::kMinimum:
    case HloOpcode::kMultiply:
    case HloOpcode::kPower:
    case HloOpcode::kSelect:
    case HloOpcode::kSqrt:
      return true;
    default:
      return false;
  }
}

}  // namespace

// XLA has no such rule for -x <= 0, or for 0 >= -x.
absl::StatusOr<bool> KeepComparisonWithZero(HloInstruction* compare) {
  if (compare->opcode() != HloOpcode::kCompare ||
      !xla::ShapeUtil::ElementIsFloating(compare->operand(0)->shape()) ||
      compare->comparison_order() == xla::ComparisonOrder::kTotal) {
    return false;
  }
  const bool is_at_least = compare->comparison_direction() == xla::ComparisonDirection::kGe;
  if (!is_at_least && compare->comparison_direction() != xla::ComparisonDirection::kLe)
    return false;
  HloInstruction *value = compare->mutable_operand(!is_at_least),
                 *zero = compare->mutable_operand(is_at_least);
  const HloInstruction* constant = zero;
  while (constant->opcode() == HloOpcode::kBroadcast || constant->opcode() == HloOpcode::kConvert)
    constant = constant->operand(0);
  if (!constant->IsConstant() || !constant->literal().IsAll(0) || !MayPassForNonNegative(value))
    return false;
  ABSL_ASSIGN_OR_RETURN(value, xla::MakeUnaryHlo(HloOpcode::kNegate, value, &compare->metadata()));
  ABSL_RETURN_IF_ERROR(compare->ReplaceOperandWith(!is_at_least, zero));
  ABSL_RETURN_IF_ERROR(compare->ReplaceOperandWith(is_at_least, value));
  return true;
}

}  // namespace rules_jax::xla_library
