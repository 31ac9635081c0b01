#include "cc_consumer/xla/aot/simplify.h"

#include "cc_consumer/xla/reduction_shape.h"
#include "cc_consumer/xla/rewriting.h"
#include "xla/hlo/evaluator/hlo_evaluator.h"
#include "xla/hlo/transforms/simplifiers/algebraic_simplifier.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// XLA stops after as many.
constexpr int kMostRounds = 25;

// XLA rounds each operation on a narrower type, and so simplifies next to nothing there.
bool IsArithmetic(const HloInstruction& instruction) {
  switch (instruction.opcode()) {
    case HloOpcode::kAbs:
    case HloOpcode::kAdd:
    case HloOpcode::kDivide:
    case HloOpcode::kExp:
    case HloOpcode::kLog:
    case HloOpcode::kMultiply:
    case HloOpcode::kNegate:
    case HloOpcode::kPower:
    case HloOpcode::kSqrt:
    case HloOpcode::kSubtract:
      return IsF32OrF64(instruction);
    default:
      return false;
  }
}

class ArithmeticSimplifier : public xla::AlgebraicSimplifierVisitor {
 public:
  using AlgebraicSimplifierVisitor::AlgebraicSimplifierVisitor;

  bool ShouldProcessNode(HloInstruction* instruction) override {
    if (instruction->opcode() != HloOpcode::kDivide) return IsArithmetic(*instruction);
    // Multiplying by the reciprocal of a sum would only hide a softmax.
    const HloInstruction* divisor = instruction->operand(1);
    return IsArithmetic(*instruction) &&
           (divisor->opcode() != HloOpcode::kBroadcast || divisor->operand(0)->IsConstant());
  }
};

absl::StatusOr<bool> FoldScalars(HloInstruction* scalar) {
  if (!IsArithmetic(*scalar) || !xla::ShapeUtil::IsScalar(scalar->shape()) ||
      !absl::c_all_of(scalar->operands(), [](auto* operand) { return operand->IsConstant(); })) {
    return false;
  }
  ABSL_ASSIGN_OR_RETURN(xla::Literal value, xla::HloEvaluator().Evaluate(scalar));
  ABSL_RETURN_IF_ERROR(scalar->parent()->ReplaceWithNewInstruction(
      scalar, HloInstruction::CreateConstant(std::move(value))));
  return true;
}

bool IsMove(const HloInstruction& value) {
  return value.opcode() == HloOpcode::kBroadcast || value.opcode() == HloOpcode::kReshape ||
         value.opcode() == HloOpcode::kTranspose;
}

// The booleans that `value` converts, and perhaps then moves, with the same moves. Otherwise null.
HloInstruction* AsMask(HloInstruction* value) {
  if (value->opcode() == HloOpcode::kConvert) {
    return value->operand(0)->shape().element_type() == xla::PRED ? value->mutable_operand(0)
                                                                  : nullptr;
  }
  HloInstruction* mask = IsMove(*value) ? AsMask(value->mutable_operand(0)) : nullptr;
  if (!mask) return nullptr;
  const xla::Shape shape = xla::ShapeUtil::ChangeElementType(value->shape(), xla::PRED);
  return value->AddInstruction(value->CloneWithNewOperands(shape, {mask}));
}

// XLA multiplies by a scalar before it moves an array, and so finds a mask behind the moves.
absl::StatusOr<bool> MaskedScalarToSelect(HloInstruction* product) {
  if (product->opcode() != HloOpcode::kMultiply || !IsArithmetic(*product)) return false;
  for (const int side : {0, 1}) {
    HloInstruction* factor = product->mutable_operand(side);
    const bool is_scalar =
        factor->opcode() == HloOpcode::kBroadcast && factor->dimensions().empty();
    HloInstruction* mask = is_scalar ? AsMask(product->mutable_operand(1 - side)) : nullptr;
    if (!mask) continue;
    ABSL_RETURN_IF_ERROR(product->parent()->ReplaceWithNewInstruction(
        product, HloInstruction::CreateTernary(product->shape(), HloOpcode::kSelect, mask, factor,
                                               xla::MakeScalarLike(product, 0))));
    return true;
  }
  return false;
}

}  // namespace

absl::Status InlineAndSimplify(xla::HloModule& module) {
  ABSL_RETURN_IF_ERROR(InlineCalls(module));
  xla::AlgebraicSimplifierOptions options;
  options.set_executing_on_cpu(true);
  xla::AlgebraicSimplifier pass(options);
  for (int round = 0, changes = 1; changes && round < kMostRounds; ++round) {
    ABSL_ASSIGN_OR_RETURN(const int folded, ApplyEverywhere(module, FoldScalars));
    ABSL_ASSIGN_OR_RETURN(const int selects, ApplyEverywhere(module, MaskedScalarToSelect));
    changes = folded + selects;
    ArithmeticSimplifier simplifier(options, &pass);
    for (xla::HloComputation* computation : module.MakeComputationPostOrder())
      changes += simplifier.Run(computation, options, &pass);
  }
  return absl::OkStatus();
}

}  // namespace rules_jax::xla_library
