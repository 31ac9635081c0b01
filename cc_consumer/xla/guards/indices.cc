#include <cstdint>
#include <optional>

#include "cc_consumer/xla/guards/guards.h"
#include "xla/hlo/ir/hlo_casting_utils.h"
#include "xla/hlo/ir/hlo_instructions.h"
#include "xla/literal_util.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

// The numbers of the operands that are indices into the first.
std::vector<int64_t> IndexOperands(const HloInstruction& instruction) {
  switch (instruction.opcode()) {
    case HloOpcode::kDynamicSlice:
    case HloOpcode::kGather:
      return Axes(1, instruction.operand_count());
    case HloOpcode::kDynamicUpdateSlice:
      return Axes(2, instruction.operand_count());
    case HloOpcode::kScatter:
      return {instruction.operand_count() / 2};
    default:
      return {};
  }
}

// Whether each element of `starts` is known to be between 0 and that of `limits`.
bool AreKnownInRange(const HloInstruction& starts, const std::vector<int64_t>& limits) {
  if (limits.size() == 1 && IsCounterUpTo(starts, limits[0])) return true;
  const std::optional<xla::Literal> known = KnownValueOf(starts);
  if (!known) return false;
  const absl::StatusOr<xla::Literal> value = known->Convert(xla::S64);
  return value.ok() && absl::c_equal(value->data<int64_t>(), limits, [](int64_t at, int64_t most) {
           return 0 <= at && at <= most;
         });
}

// `starts` has one element for each of `limits`.
absl::StatusOr<bool> Clamp(HloInstruction* user, int64_t number,
                           const std::vector<int64_t>& limits) {
  HloInstruction* starts = user->mutable_operand(number);
  if (AreKnownInRange(*starts, limits)) return false;
  const xla::Shape& shape = starts->shape();
  ABSL_ASSIGN_OR_RETURN(xla::Literal most,
                        xla::LiteralUtil::CreateR1<int64_t>(limits).Convert(shape.element_type()));
  ABSL_ASSIGN_OR_RETURN(most, most.Reshape(shape.dimensions()));
  HloInstruction* clamped = user->AddInstruction(HloInstruction::CreateTernary(
      shape, HloOpcode::kClamp, xla::MakeScalarLike(starts, 0), starts,
      user->AddInstruction(HloInstruction::CreateConstant(std::move(most)))));
  ABSL_RETURN_IF_ERROR(user->ReplaceOperandWith(number, clamped));
  return true;
}

absl::StatusOr<bool> ClampDynamicSlice(HloInstruction* slice) {
  const xla::Shape& whole = slice->operand(0)->shape();
  const bool is_update = slice->opcode() == HloOpcode::kDynamicUpdateSlice;
  const xla::Shape& part = is_update ? slice->operand(1)->shape() : slice->shape();
  const std::vector<int64_t> numbers = IndexOperands(*slice);
  std::vector<int64_t> limits;
  for (size_t axis = 0; axis < whole.dimensions().size(); ++axis)
    limits.push_back(whole.dimensions(axis) - part.dimensions(axis));
  if (numbers.size() != limits.size()) return Clamp(slice, numbers[0], limits);  // One vector.
  bool changed = false;
  for (size_t axis = 0; axis < limits.size(); ++axis) {
    ABSL_ASSIGN_OR_RETURN(const bool clamped, Clamp(slice, numbers[axis], {limits[axis]}));
    changed |= clamped;
  }
  return changed;
}

absl::StatusOr<bool> ClampSingleGather(HloInstruction* gather) {
  std::vector<int64_t> limits;
  for (const int64_t axis : gather->gather_dimension_numbers().start_index_map())
    limits.push_back(gather->operand(0)->shape().dimensions(axis) -
                     gather->gather_slice_sizes()[axis]);
  if (limits.empty() || ShapeUtil::ElementsIn(gather->operand(1)->shape()) != limits.size())
    return false;
  return Clamp(gather, 1, limits);
}

// A scatter drops an update that is out of range, so its index cannot be clamped.
absl::StatusOr<bool> HideOperandsOfSingleScatter(xla::HloScatterInstruction* scatter) {
  const xla::ScatterDimensionNumbers& numbers = scatter->scatter_dimension_numbers();
  const xla::Shape& whole = scatter->operand(0)->shape();
  std::vector<int64_t> window;
  auto of_updates = numbers.update_window_dims().begin();
  for (const int64_t axis : Axes(0, whole.dimensions().size())) {
    const bool is_one = absl::c_linear_search(numbers.inserted_window_dims(), axis) ||
                        absl::c_linear_search(numbers.input_batching_dims(), axis);
    window.push_back(is_one ? 1 : scatter->scatter_updates()[0]->shape().dimensions(*of_updates++));
  }
  std::vector<int64_t> limits;
  for (const int64_t axis : numbers.scatter_dims_to_operand_dims())
    limits.push_back(whole.dimensions(axis) - window[axis]);
  const HloInstruction& indices = *scatter->scatter_indices();
  if (ShapeUtil::ElementsIn(indices.shape()) != limits.size() || AreKnownInRange(indices, limits))
    return false;
  for (const int64_t number : Axes(0, scatter->scatter_operand_count())) {
    ABSL_RETURN_IF_ERROR(
        scatter->ReplaceOperandWith(number, BehindBarrier(scatter->mutable_operand(number))));
  }
  return true;
}

HloInstruction* WithLeadingAxis(HloInstruction* array) {
  return array->AddInstruction(
      HloInstruction::CreateReshape(ShapeUtil::PrependMajorDimension(1, array->shape()), array));
}

}  // namespace

absl::StatusOr<bool> WidenIndices(HloInstruction* instruction) {
  bool changed = false;
  for (const int64_t number : IndexOperands(*instruction)) {
    HloInstruction* index = instruction->mutable_operand(number);
    const xla::PrimitiveType type = index->shape().element_type();
    const bool is_long = absl::c_any_of(instruction->operand(0)->shape().dimensions(),
                                        [](int64_t size) { return size >= INT32_MAX; });
    const xla::PrimitiveType wide = is_long ? xla::S64 : xla::S32;
    if (type == wide || type == xla::S64) continue;
    if (type == xla::U64 || (type == xla::U32 && !is_long)) {
      HloInstruction* most = xla::MakeScalarLike(index, is_long ? INT64_MAX : int64_t{INT32_MAX});
      ABSL_ASSIGN_OR_RETURN(index, xla::MakeBinaryHlo(HloOpcode::kMinimum, index, most));
    }
    index = xla::MakeConvertToHlo(index, wide, &instruction->metadata());
    ABSL_RETURN_IF_ERROR(instruction->ReplaceOperandWithDifferentShape(number, index));
    changed = true;
  }
  return changed;
}

// Gives the operands a first axis of size 1, and each update the index 0 along it.
absl::StatusOr<bool> IndexEveryUpdate(HloInstruction* instruction) {
  auto* scatter = xla::DynCast<xla::HloScatterInstruction>(instruction);
  if (!scatter || scatter->scatter_dimension_numbers().scatter_dims_to_operand_dims_size())
    return false;
  xla::ScatterDimensionNumbers numbers = scatter->scatter_dimension_numbers();
  for (int64_t& axis : *numbers.mutable_input_batching_dims()) ++axis;
  for (int64_t& axis : *numbers.mutable_inserted_window_dims()) ++axis;
  numbers.add_inserted_window_dims(0);
  absl::c_sort(*numbers.mutable_inserted_window_dims());
  numbers.add_scatter_dims_to_operand_dims(0);

  xla::Shape of_indices = scatter->scatter_indices()->shape();
  of_indices.set_dimensions(numbers.index_vector_dim(), 1);
  std::vector<HloInstruction*> operands;
  std::vector<xla::Shape> shapes;
  for (HloInstruction* operand : scatter->scatter_operands())
    shapes.push_back(operands.emplace_back(WithLeadingAxis(operand))->shape());
  HloInstruction* indexed = scatter->AddInstruction(HloInstruction::CreateScatter(
      ShapeUtil::MakeMaybeTupleShape(shapes), operands,
      xla::BroadcastZeros(scatter->parent(), of_indices), scatter->scatter_updates(),
      scatter->to_apply(), numbers, /*indices_are_sorted=*/true, /*unique_indices=*/false));
  if (operands.size() == 1) return ReplaceByReshaped(scatter, indexed);

  std::vector<HloInstruction*> results;
  for (const int64_t number : Axes(0, operands.size())) {
    ABSL_ASSIGN_OR_RETURN(HloInstruction * result, xla::MakeGetTupleElementHlo(indexed, number));
    ABSL_ASSIGN_OR_RETURN(results.emplace_back(),
                          xla::MakeReshapeHlo(scatter->shape().tuple_shapes(number), result));
  }
  ABSL_RETURN_IF_ERROR(
      scatter->parent()->ReplaceWithNewInstruction(scatter, HloInstruction::CreateTuple(results)));
  return true;
}

absl::StatusOr<bool> ClampStarts(HloInstruction* instruction) {
  if (IndexOperands(*instruction).empty() || !instruction->operand(0)->shape().is_static())
    return false;
  if (instruction->opcode() == HloOpcode::kGather) return ClampSingleGather(instruction);
  if (auto* scatter = xla::DynCast<xla::HloScatterInstruction>(instruction))
    return HideOperandsOfSingleScatter(scatter);
  return ClampDynamicSlice(instruction);
}

}  // namespace rules_jax::xla_library
