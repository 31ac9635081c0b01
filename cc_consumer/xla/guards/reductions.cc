#include <optional>

#include "cc_consumer/xla/guards/guards.h"
#include "cc_consumer/xla/reduction_shape.h"
#include "xla/literal_util.h"
#include "xla/permutation_util.h"
#include "xla/window_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

// The rounding errors of this many equal terms in a row add up to 1e-4 of their sum.
constexpr int64_t kMostTermsInSequence = 8192;

// Of a reduce or a reduce-window.
std::optional<HloOpcode> AnyReducerOf(const HloInstruction& reduce) {
  return ReducerOf(reduce, reduce.opcode() == HloOpcode::kReduceWindow ? HloOpcode::kReduceWindow
                                                                       : HloOpcode::kReduce);
}

// YNNPACK takes large reductions, and windows that do not overlap.
bool MayGoToYnn(const HloInstruction& reduce) {
  if (!AnyReducerOf(reduce) ||
      std::max(ShapeUtil::ElementsIn(reduce.shape()),
               ShapeUtil::ElementsIn(reduce.operand(0)->shape())) < kMinReducedElements) {
    return false;
  }
  if (reduce.opcode() == HloOpcode::kReduce) return true;
  return absl::c_all_of(Axes(0, reduce.window().dimensions_size()), [&](int64_t axis) {
    const xla::WindowDimension& window = reduce.window().dimensions(axis);
    return window.size() == 1 || window.size() == window.stride() ||
           reduce.shape().dimensions(axis) == 1;
  });
}

constexpr absl::Span<HloInstruction* const> kNoOperands;

// Whether all that it is computed from goes through a broadcast.
bool IsMadeOfBroadcasts(const HloInstruction* array) {
  return !SearchBackFrom(*array, [](const HloInstruction& value) -> NextOperands {
    const HloOpcode opcode = value.opcode();
    if (opcode == HloOpcode::kBroadcast || opcode == HloOpcode::kDynamicSlice ||
        opcode == HloOpcode::kReshape || opcode == HloOpcode::kReverse ||
        opcode == HloOpcode::kSlice || opcode == HloOpcode::kTranspose) {
      const bool grows =
          ShapeUtil::ElementsIn(value.shape()) > ShapeUtil::ElementsIn(value.operand(0)->shape());
      return grows ? kNoOperands : absl::MakeConstSpan(value.operands()).first(1);
    }
    if (opcode == HloOpcode::kConcatenate || (value.IsElementwise() && !value.IsConstant()))
      return value.operands();
    return std::nullopt;
  });
}

// Whether XLA could find a pad in what it is computed from, and fold that into a window over it.
bool MayBePadded(const HloInstruction* array) {
  return SearchBackFrom(*array, [](const HloInstruction& value) -> NextOperands {
    switch (value.opcode()) {
      case HloOpcode::kConcatenate:
      case HloOpcode::kDynamicUpdateSlice:
      case HloOpcode::kGetTupleElement:
      case HloOpcode::kPad:
      case HloOpcode::kReduceWindow:
      case HloOpcode::kScatter:
        return std::nullopt;
      case HloOpcode::kParameter:
        if (!value.parent()->IsEntryComputation()) return std::nullopt;
        return kNoOperands;
      case HloOpcode::kConvolution:
      case HloOpcode::kDot:
        return kNoOperands;
      default:
        return value.operands();
    }
  });
}

bool PadsAnAxisThatItKeeps(const xla::Window& window) {
  return absl::c_any_of(window.dimensions(), [](const xla::WindowDimension& axis) {
    return axis.size() == 1 && (axis.padding_low() || axis.padding_high());
  });
}

// Other reductions may share the old one.
HloInstruction* RootOfOwnReducer(HloInstruction* reduce) {
  reduce->set_to_apply(reduce->GetModule()->AddEmbeddedComputation(reduce->to_apply()->Clone()));
  return reduce->to_apply()->root_instruction();
}

HloInstruction* StartingFrom(xla::Literal initial, HloInstruction* reduce, HloInstruction* array) {
  return reduce->AddInstruction(reduce->CloneWithNewOperands(
      reduce->shape(),
      {array, reduce->AddInstruction(HloInstruction::CreateConstant(std::move(initial)))}));
}

// One operand of a dot.
struct DotSide {
  DotSide(HloInstruction* dot, bool is_right) : array(dot->mutable_operand(is_right)) {
    const xla::DotDimensionNumbers& numbers = dot->dot_dimension_numbers();
    batch =
        Concatenated(is_right ? numbers.rhs_batch_dimensions() : numbers.lhs_batch_dimensions());
    summed = Concatenated(is_right ? numbers.rhs_contracting_dimensions()
                                   : numbers.lhs_contracting_dimensions());
    for (const int64_t axis : Axes(0, array->shape().dimensions().size())) {
      if (!absl::c_linear_search(batch, axis) && !absl::c_linear_search(summed, axis))
        free.push_back(axis);
    }
  }

  int64_t SizeOf(const std::vector<int64_t>& axes) const {
    int64_t size = 1;
    for (const int64_t axis : axes) size *= array->shape().dimensions(axis);
    return size;
  }

  HloInstruction* array;
  std::vector<int64_t> batch, summed, free;
};

// The position of each of `axes` once they are sorted.
std::vector<int64_t> RanksOf(const std::vector<int64_t>& axes) {
  std::vector<int64_t> ranks;
  for (const int64_t axis : axes)
    ranks.push_back(absl::c_count_if(axes, [&](int64_t other) { return other < axis; }));
  return ranks;
}

// The vector, repeated along the free axes of the matrix.
absl::StatusOr<HloInstruction*> SpreadOver(const DotSide& vector, const DotSide& matrix,
                                           xla::PrimitiveType type) {
  std::vector<int64_t> shared = Concatenated(matrix.batch, matrix.summed), sizes;
  const std::vector<int64_t> order = xla::Permute(Concatenated(vector.batch, vector.summed),
                                                  xla::InversePermutation(RanksOf(shared)));
  absl::c_sort(shared);
  for (const int64_t axis : shared) sizes.push_back(matrix.array->shape().dimensions(axis));
  ABSL_ASSIGN_OR_RETURN(HloInstruction * array,
                        Transposed(vector.array, Concatenated(order, vector.free)));
  ABSL_ASSIGN_OR_RETURN(array, xla::MakeReshapeHlo(sizes, array));
  return xla::MakeBroadcastHlo(xla::MakeConvertToHlo(array, type), shared,
                               matrix.array->shape().dimensions());
}

}  // namespace

absl::StatusOr<bool> SeparateInitialValue(HloInstruction* reduce) {
  const std::optional<HloOpcode> reducer = AnyReducerOf(*reduce);
  // For the others, counting it twice changes nothing.
  if (reducer != HloOpcode::kAdd && reducer != HloOpcode::kMultiply && reducer != HloOpcode::kXor)
    return false;
  const xla::PrimitiveType type = reduce->shape().element_type();
  xla::Literal identity =
      reducer == HloOpcode::kMultiply ? xla::LiteralUtil::One(type) : xla::LiteralUtil::Zero(type);
  HloInstruction* initial = reduce->mutable_operand(1);
  if (initial->IsConstant() && initial->literal().IsAll(identity)) return false;
  HloInstruction* plain = StartingFrom(std::move(identity), reduce, reduce->mutable_operand(0));
  HloInstruction* spread = xla::MakeBroadcastHlo(initial, {}, reduce->shape());
  ABSL_RETURN_IF_ERROR(
      reduce->parent()->ReplaceWithNewInstruction(reduce, ApplyReducer(*reduce, spread, plain)));
  return true;
}

absl::StatusOr<bool> LongMatvecToSum(HloInstruction* dot) {
  if (dot->opcode() != HloOpcode::kDot || !ShapeUtil::ElementIsFloating(dot->shape())) return false;
  DotSide matrix(dot, false), vector(dot, true);
  if (matrix.SizeOf(matrix.free) == 1) std::swap(matrix, vector);
  if (matrix.SizeOf(matrix.free) < 2 || vector.SizeOf(vector.free) != 1 ||
      matrix.SizeOf(matrix.summed) <= kMostTermsInSequence) {
    return false;
  }
  const xla::PrimitiveType type = dot->shape().element_type() == xla::F64 ? xla::F64 : xla::F32;
  ABSL_ASSIGN_OR_RETURN(HloInstruction * result, SpreadOver(vector, matrix, type));
  ABSL_ASSIGN_OR_RETURN(
      result, xla::MakeBinaryHlo(HloOpcode::kMultiply, xla::MakeConvertToHlo(matrix.array, type),
                                 result, &dot->metadata()));
  HloInstruction* zero =
      dot->AddInstruction(HloInstruction::CreateConstant(xla::LiteralUtil::Zero(type)));
  absl::c_sort(matrix.summed);
  ABSL_ASSIGN_OR_RETURN(
      result, xla::MakeReduceHlo(result, zero, matrix.summed, HloOpcode::kAdd, &dot->metadata()));
  ABSL_ASSIGN_OR_RETURN(result,
                        Transposed(result, RanksOf(Concatenated(matrix.batch, matrix.free))));
  return ReplaceByReshaped(dot, xla::MakeConvertToHlo(result, dot->shape().element_type()));
}

// The sum of the magnitudes is NaN exactly if one of them is. Two passes of YNNPACK are faster than
// one of XLA's kernels.
absl::StatusOr<bool> RestoreNan(HloInstruction* reduce) {
  const std::optional<HloOpcode> reducer = AnyReducerOf(*reduce);
  if ((reducer != HloOpcode::kMaximum && reducer != HloOpcode::kMinimum) ||
      !ShapeUtil::ElementIsFloating(reduce->shape()) || !MayGoToYnn(*reduce) ||
      xla::primitive_util::BitWidth(reduce->shape().element_type()) < 8 ||
      reduce->shape().element_type() == xla::F8E8M0FNU) {
    return false;
  }
  const std::vector<HloInstruction*> users = reduce->users();
  ABSL_ASSIGN_OR_RETURN(HloInstruction * magnitudes,
                        xla::MakeUnaryHlo(HloOpcode::kAbs, reduce->mutable_operand(0)));
  // Some narrow types have no infinity, and would overflow to NaN.
  const xla::PrimitiveType type = reduce->shape().element_type() == xla::F64 ? xla::F64 : xla::F32;
  HloInstruction* zero =
      reduce->AddInstruction(HloInstruction::CreateConstant(xla::LiteralUtil::Zero(type)));
  magnitudes = xla::MakeConvertToHlo(magnitudes, type);
  absl::StatusOr<HloInstruction*> made =
      reduce->opcode() == HloOpcode::kReduce
          ? xla::MakeReduceHlo(magnitudes, zero, reduce->dimensions(), HloOpcode::kAdd,
                               &reduce->metadata())
          : xla::MakeReduceWindowHlo(magnitudes, zero, reduce->window(), HloOpcode::kAdd,
                                     &reduce->metadata());
  ABSL_ASSIGN_OR_RETURN(HloInstruction * sums, made);
  ABSL_ASSIGN_OR_RETURN(HloInstruction * is_nan,
                        xla::MakeCompareHlo(xla::ComparisonDirection::kNe, sums, sums));
  HloInstruction* nan = xla::MakeConvertToHlo(sums, reduce->shape().element_type());
  ABSL_ASSIGN_OR_RETURN(HloInstruction * result, xla::MakeSelectHlo(is_nan, nan, reduce, reduce));
  if (reduce->IsRoot()) reduce->parent()->set_root_instruction(result);
  ABSL_RETURN_IF_ERROR(reduce->ReplaceUsesWith(users, result));
  return true;
}

// YNNPACK takes only a reducer that is one operation on its two parameters.
absl::StatusOr<bool> KeepFromYnn(HloInstruction* reduce) {
  if (!MayGoToYnn(*reduce)) return false;
  const bool is_padded =
      reduce->opcode() == HloOpcode::kReduceWindow &&
      (xla::window_util::HasBaseDilation(reduce->window()) ||
       PadsAnAxisThatItKeeps(reduce->window()) || MayBePadded(reduce->operand(0)));
  if (!is_padded && !IsMadeOfBroadcasts(reduce->operand(0))) return false;
  HloInstruction* root = RootOfOwnReducer(reduce);
  ABSL_RETURN_IF_ERROR(root->ReplaceOperandWith(1, BehindBarrier(root->mutable_operand(1))));
  return true;
}

}  // namespace rules_jax::xla_library
