#include "cc_consumer/xla/aot/canonical_forms.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/status/status_macros.h"
#include "cc_consumer/native/kernels/summation.h"
#include "cc_consumer/xla/reduction_shape.h"
#include "cc_consumer/xla/rewriting.h"
#include "xla/literal_util.h"
#include "xla/permutation_util.h"
#include "xla/service/hlo_creation_utils.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

// One side of a dot whose free axes have size 1, as [batch..., contracting...] in `type`.
template <typename List>
absl::StatusOr<HloInstruction*> AsVectors(HloInstruction* side, const List& batch,
                                          const List& contracting, xla::PrimitiveType type) {
  std::vector<int64_t> order = Concatenated(batch, contracting), sizes;
  for (const int64_t axis : order) sizes.push_back(side->shape().dimensions(axis));
  for (const int64_t axis : Axes(0, side->shape().dimensions().size())) {
    if (!absl::c_linear_search(order, axis)) order.push_back(axis);
  }
  ABSL_ASSIGN_OR_RETURN(side, Transposed(side, order));
  if (sizes.size() != order.size()) {
    ABSL_ASSIGN_OR_RETURN(side, xla::MakeReshapeHlo(sizes, side));
  }
  return xla::MakeConvertToHlo(side, type);
}

// Neighbouring axes that are all summed or all kept, as one.
struct AxisGroup {
  int64_t size;
  bool is_summed;
};

std::vector<AxisGroup> GroupsOf(const HloInstruction& reduce) {
  std::vector<AxisGroup> groups;
  const auto sizes = reduce.operand(0)->shape().dimensions();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const bool is_summed = absl::c_linear_search(reduce.dimensions(), axis);
    if (sizes[axis] == 1) continue;
    if (groups.empty() || groups.back().is_summed != is_summed) groups.push_back({1, is_summed});
    groups.back().size *= sizes[axis];
  }
  return groups;
}

}  // namespace

absl::StatusOr<bool> InnerProductToSum(HloInstruction* dot) {
  if (dot->opcode() != HloOpcode::kDot || !IsF32OrF64(*dot)) return false;
  const xla::DotDimensionNumbers& numbers = dot->dot_dimension_numbers();
  const int64_t batch = numbers.lhs_batch_dimensions_size();
  const auto free_sizes = dot->shape().dimensions().subspan(batch);
  const int64_t count = ShapeUtil::ElementsIn(dot->operand(0)->shape());
  if (absl::c_count(free_sizes, 1) != free_sizes.size() || count < kMinReducedElements ||
      count <= kXlaWindow * ShapeUtil::ElementsIn(dot->shape())) {
    return false;
  }
  const xla::PrimitiveType type = dot->shape().element_type();
  ABSL_ASSIGN_OR_RETURN(HloInstruction * a,
                        AsVectors(dot->mutable_operand(0), numbers.lhs_batch_dimensions(),
                                  numbers.lhs_contracting_dimensions(), type));
  ABSL_ASSIGN_OR_RETURN(HloInstruction * b,
                        AsVectors(dot->mutable_operand(1), numbers.rhs_batch_dimensions(),
                                  numbers.rhs_contracting_dimensions(), type));
  ABSL_ASSIGN_OR_RETURN(HloInstruction * products,
                        xla::MakeBinaryHlo(HloOpcode::kMultiply, a, b, &dot->metadata()));
  HloInstruction* zero =
      dot->AddInstruction(HloInstruction::CreateConstant(xla::LiteralUtil::Zero(type)));
  ABSL_ASSIGN_OR_RETURN(
      HloInstruction * sums,
      xla::MakeReduceHlo(products, zero, Axes(batch, products->shape().dimensions().size()),
                         HloOpcode::kAdd, &dot->metadata()));
  return ReplaceByReshaped(dot, sums);
}

absl::StatusOr<bool> PoolingToSum(HloInstruction* pooling) {
  if (!IsFloatSum(*pooling, HloOpcode::kReduceWindow)) return false;
  HloInstruction *array = pooling->mutable_operand(0), *zero = pooling->mutable_operand(1);
  xla::PaddingConfig padding;
  std::vector<int64_t> sizes, summed;
  int64_t taps = 1;
  for (const xla::WindowDimension& window : pooling->window().dimensions()) {
    const int64_t axis = summed.size(), count = pooling->shape().dimensions(axis);
    const bool is_tiling = window.stride() == window.size() || count == 1;
    if (!is_tiling || window.base_dilation() > 1 || window.window_dilation() > 1) return false;
    // It is negative where the windows end before the input does.
    auto* edges = padding.add_dimensions();
    edges->set_edge_padding_low(window.padding_low());
    edges->set_edge_padding_high(count * window.size() - window.padding_low() -
                                 array->shape().dimensions(axis));
    sizes.insert(sizes.end(), {count, window.size()});
    summed.push_back(2 * axis + 1);
    taps *= window.size();
  }
  if (taps <= kXlaWindow || ShapeUtil::ElementsIn(array->shape()) < kMinReducedElements ||
      ShapeUtil::IsZeroElementArray(pooling->shape())) {
    return false;
  }
  ABSL_ASSIGN_OR_RETURN(array, xla::MakePadHlo(array, zero, padding, &pooling->metadata()));
  ABSL_ASSIGN_OR_RETURN(array, xla::MakeReshapeHlo(sizes, array));
  ABSL_ASSIGN_OR_RETURN(
      array, xla::MakeReduceHlo(array, zero, summed, HloOpcode::kAdd, &pooling->metadata()));
  return ReplaceByReshaped(pooling, array);
}

absl::StatusOr<bool> SplitSumByAxes(HloInstruction* reduce) {
  if (!IsFloatSum(*reduce) || ReductionLength(*reduce) <= kXlaWindow) return false;
  HloInstruction* array = reduce->mutable_operand(0);
  std::vector<AxisGroup> groups = GroupsOf(*reduce);
  const auto summed_size = [](const AxisGroup& group) { return group.is_summed ? group.size : 0; };
  int64_t stages = absl::c_count_if(groups, summed_size);
  if (stages < 2 || ShapeUtil::ElementsIn(array->shape()) < kMinReducedElements) return false;
  while (stages--) {
    // The longest goes first, and so leaves the least.
    const auto longest = absl::c_max_element(
        groups, [&](const auto& a, const auto& b) { return summed_size(a) < summed_size(b); });
    int64_t outer = 1, inner = 1;
    for (auto group = groups.begin(); group != groups.end(); ++group) {
      if (group != longest) (group < longest ? outer : inner) *= group->size;
    }
    ABSL_ASSIGN_OR_RETURN(array, xla::MakeReshapeHlo({outer, longest->size, inner}, array));
    ABSL_ASSIGN_OR_RETURN(array, xla::MakeReduceHlo(array, reduce->mutable_operand(1), {1},
                                                    HloOpcode::kAdd, &reduce->metadata()));
    groups.erase(longest);
  }
  return ReplaceByReshaped(reduce, array);
}

absl::StatusOr<bool> PreventSumMerging(HloInstruction* reduce) {
  if (!IsFloatSum(*reduce)) return false;
  HloInstruction* operand = reduce->mutable_operand(0);
  const HloInstruction* terms = operand;
  while (IsFloatSum(*terms) || terms->opcode() == HloOpcode::kReshape ||
         terms->opcode() == HloOpcode::kTranspose) {
    terms = terms->operand(0);
  }
  const int64_t count = ShapeUtil::ElementsIn(terms->shape());
  if (count == ShapeUtil::ElementsIn(operand->shape()) || count < kMinReducedElements ||
      count <= kXlaWindow * ShapeUtil::ElementsIn(reduce->shape())) {
    return false;
  }
  ABSL_RETURN_IF_ERROR(reduce->ReplaceOperandWith(0, BehindBarrier(operand)));
  return true;
}

absl::StatusOr<bool> ConvolutionToChannelsLast(HloInstruction* convolution) {
  if (convolution->opcode() != HloOpcode::kConvolution) return false;
  const xla::PrimitiveType type = convolution->shape().element_type();
  const xla::ConvolutionDimensionNumbers& old = convolution->convolution_dimension_numbers();
  HloInstruction *input = convolution->mutable_operand(0),
                 *kernel = convolution->mutable_operand(1);
  const int64_t rank = input->shape().dimensions().size();
  const int64_t filters = kernel->shape().dimensions(old.kernel_output_feature_dimension());
  if ((type != xla::F64 && type != xla::C128) || convolution->batch_group_count() > 1 ||
      ShapeUtil::ElementsIn(kernel->shape()) <= native::RunLength(1) * filters) {
    return false;
  }
  const std::vector<int64_t> input_order =
      Concatenated(std::array{old.input_batch_dimension()}, old.input_spatial_dimensions(),
                   std::array{old.input_feature_dimension()});
  const std::vector<int64_t> kernel_order = Concatenated(
      old.kernel_spatial_dimensions(),
      std::array{old.kernel_input_feature_dimension(), old.kernel_output_feature_dimension()});
  const std::vector<int64_t> output_order =
      Concatenated(std::array{old.output_batch_dimension()}, old.output_spatial_dimensions(),
                   std::array{old.output_feature_dimension()});
  if (absl::c_is_sorted(input_order) && absl::c_is_sorted(kernel_order) &&
      absl::c_is_sorted(output_order)) {
    return false;
  }
  xla::ConvolutionDimensionNumbers numbers;
  numbers.set_input_feature_dimension(rank - 1);
  numbers.set_output_feature_dimension(rank - 1);
  numbers.set_kernel_input_feature_dimension(rank - 2);
  numbers.set_kernel_output_feature_dimension(rank - 1);
  for (int64_t axis = 0; axis < rank - 2; ++axis) {
    numbers.add_input_spatial_dimensions(axis + 1);
    numbers.add_output_spatial_dimensions(axis + 1);
    numbers.add_kernel_spatial_dimensions(axis);
  }
  ABSL_ASSIGN_OR_RETURN(input, Transposed(input, input_order));
  ABSL_ASSIGN_OR_RETURN(kernel, Transposed(kernel, kernel_order));
  HloInstruction* result = convolution->AddInstruction(convolution->CloneWithNewOperands(
      ShapeUtil::MakeShape(type, xla::Permute(convolution->shape().dimensions(), output_order)),
      {input, kernel}));
  result->set_convolution_dimension_numbers(numbers);
  ABSL_ASSIGN_OR_RETURN(result, Transposed(result, xla::InversePermutation(output_order)));
  return ReplaceByReshaped(convolution, result);
}

}  // namespace rules_jax::xla_library
