#include <optional>

#include "cc_consumer/xla/guards/guards.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

std::optional<int64_t> IntegerConstant(const HloInstruction& value) {
  if (!value.IsConstant() || !xla::ShapeUtil::IsScalar(value.shape())) return std::nullopt;
  return value.literal().GetFirstInteger();
}

// Which element of a loop's state it is.
std::optional<int64_t> StateIndex(const HloInstruction& value) {
  if (value.opcode() != HloOpcode::kGetTupleElement ||
      value.operand(0)->opcode() != HloOpcode::kParameter) {
    return std::nullopt;
  }
  return value.tuple_index();
}

// An element of the state that the condition compares first, and to which the body adds a constant.
struct Counter {
  static std::optional<Counter> Of(const HloInstruction& loop) {
    const HloInstruction* test = loop.while_condition()->root_instruction();
    const HloInstruction* state = loop.while_body()->root_instruction();
    if (test->opcode() != HloOpcode::kCompare || state->opcode() != HloOpcode::kTuple)
      return std::nullopt;
    const std::optional<int64_t> index = StateIndex(*test->operand(0));
    if (!index) return std::nullopt;
    const HloInstruction* next = state->operand(*index);
    const bool is_added = next->opcode() == HloOpcode::kAdd;
    if (!is_added && next->opcode() != HloOpcode::kSubtract) return std::nullopt;
    const std::optional<int64_t> step = IntegerConstant(*next->operand(1));
    if (StateIndex(*next->operand(0)) != index || !step) return std::nullopt;
    const bool is_signed = xla::primitive_util::IsSignedIntegralType(next->shape().element_type());
    return Counter{*index, test, is_added && step == 1,
                   is_signed && (is_added ? step < 0 : step > 0)};
  }

  int64_t index;
  const HloInstruction* test;
  bool goes_up_by_one, goes_down;
};

}  // namespace

absl::StatusOr<bool> HideIrregularTripCount(HloInstruction* loop) {
  if (loop->opcode() != HloOpcode::kWhile) return false;
  if (const std::optional<Counter> counter = Counter::Of(*loop)) {
    const xla::ComparisonDirection direction = counter->test->comparison_direction();
    const bool has_upper_bound =
        direction == xla::ComparisonDirection::kLt || direction == xla::ComparisonDirection::kLe;
    // XLA has no formula for counting down, and tries out the trips.
    if (counter->goes_down || (counter->goes_up_by_one && has_upper_bound)) return false;
  }
  xla::HloComputation* condition = loop->while_condition();
  condition->set_root_instruction(BehindBarrier(condition->root_instruction()));
  return true;
}

bool IsCounterUpTo(const HloInstruction& index, int64_t most) {
  const auto callers = index.parent()->caller_instructions(HloOpcode::kWhile);
  if (!StateIndex(index) || callers.empty()) return false;
  return absl::c_all_of(callers, [&](const HloInstruction* loop) {
    const std::optional<Counter> counter = Counter::Of(*loop);
    if (loop->while_body() != index.parent() || !counter || counter->index != StateIndex(index) ||
        !counter->goes_up_by_one || loop->operand(0)->opcode() != HloOpcode::kTuple ||
        counter->test->comparison_direction() != xla::ComparisonDirection::kLt) {
      return false;
    }
    const auto first = IntegerConstant(*loop->operand(0)->operand(counter->index));
    const auto end = IntegerConstant(*counter->test->operand(1));
    return first && end && *first >= 0 && *end <= most + 1;
  });
}

}  // namespace rules_jax::xla_library
