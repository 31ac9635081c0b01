#include "cc_consumer/xla/guards/guards.h"
#include "xla/window_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

// One axis of an operand whose elements are `dilation` apart, and that has padding at both ends.
// The holes between the elements are padding too.
struct PaddedAxis {
  // The elements that remain, and their padding, which is not negative.
  PaddedAxis(int64_t size, int64_t dilation, int64_t low, int64_t high)
      : start(0), limit(size), low(low), high(high) {
    const int64_t length = low + xla::window_util::DilatedBound(size, dilation) + high;
    if (low < 0) start = xla::CeilOfRatio(-low, dilation);
    if (high < 0) limit -= xla::CeilOfRatio(-high, dilation);
    this->low += start * dilation;
    this->high += (size - limit) * dilation;
    if (start < limit) return;
    start = limit = this->low = 0;
    this->high = std::max<int64_t>(length, 0);
  }

  int64_t start, limit, low, high;
};

// Replaces the first `count` operands by the elements that remain along each of `axes`.
absl::Status SliceOperands(HloInstruction* user, int64_t count,
                           const std::map<int64_t, PaddedAxis>& axes) {
  for (const int64_t number : Axes(0, count)) {
    HloInstruction* operand = user->mutable_operand(number);
    std::vector<int64_t> limits = Concatenated(operand->shape().dimensions());
    std::vector<int64_t> starts(limits.size(), 0), strides(limits.size(), 1);
    for (const auto& [axis, padded] : axes)
      starts[axis] = padded.start, limits[axis] = padded.limit;
    ABSL_ASSIGN_OR_RETURN(operand,
                          xla::MakeSliceHlo(operand, starts, limits, strides, &user->metadata()));
    ABSL_RETURN_IF_ERROR(user->ReplaceOperandWithDifferentShape(number, operand));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> SliceBeforePad(HloInstruction* pad) {
  std::map<int64_t, PaddedAxis> cropped;
  for (const int64_t axis : Axes(0, pad->shape().dimensions().size())) {
    auto& edges = *pad->mutable_padding_config()->mutable_dimensions(axis);
    if (edges.edge_padding_low() >= 0 && edges.edge_padding_high() >= 0) continue;
    const PaddedAxis padded(pad->operand(0)->shape().dimensions(axis), edges.interior_padding() + 1,
                            edges.edge_padding_low(), edges.edge_padding_high());
    edges.set_edge_padding_low(padded.low);
    edges.set_edge_padding_high(padded.high);
    cropped.emplace(axis, padded);
  }
  if (cropped.empty()) return false;
  ABSL_RETURN_IF_ERROR(SliceOperands(pad, 1, cropped));
  return true;
}

// The window moves along `axes` of the first `count` operands.
absl::StatusOr<bool> SliceBeforeWindow(HloInstruction* user, int64_t count,
                                       const std::vector<int64_t>& axes) {
  xla::Window window = user->window();
  std::map<int64_t, PaddedAxis> cropped;
  for (size_t i = 0; i < axes.size(); ++i) {
    xla::WindowDimension& edges = *window.mutable_dimensions(i);
    if (edges.padding_low() >= 0 && edges.padding_high() >= 0) continue;
    const PaddedAxis padded(user->operand(0)->shape().dimensions(axes[i]), edges.base_dilation(),
                            edges.padding_low(), edges.padding_high());
    edges.set_padding_low(padded.low);
    edges.set_padding_high(padded.high);
    cropped.emplace(axes[i], padded);
  }
  if (cropped.empty()) return false;
  user->set_window(window);
  ABSL_RETURN_IF_ERROR(SliceOperands(user, count, cropped));
  return true;
}

}  // namespace

absl::StatusOr<bool> SliceOffNegativePadding(HloInstruction* instruction) {
  switch (instruction->opcode()) {
    case HloOpcode::kPad:
      return SliceBeforePad(instruction);
    case HloOpcode::kConvolution:
      return SliceBeforeWindow(
          instruction, 1,
          Concatenated(instruction->convolution_dimension_numbers().input_spatial_dimensions()));
    case HloOpcode::kReduceWindow:
      return SliceBeforeWindow(instruction, instruction->operand_count() / 2,
                               Axes(0, instruction->window().dimensions_size()));
    default:
      return false;
  }
}

absl::StatusOr<bool> HideOperandOfLongWindow(HloInstruction* reduce_window) {
  if (reduce_window->opcode() != HloOpcode::kReduceWindow) return false;
  const xla::Window& window = reduce_window->window();
  HloInstruction* operand = reduce_window->mutable_operand(0);
  if (xla::window_util::HasStride(window) ||
      !(xla::window_util::HasPadding(window) || xla::window_util::HasDilation(window))) {
    return false;
  }
  for (const int64_t axis : Axes(0, window.dimensions_size())) {
    const int64_t size = window.dimensions(axis).size();
    if (size > 1 && 2 * size <= operand->shape().dimensions(axis)) return false;
  }
  std::optional<xla::Literal> known = KnownValueOf(*operand);
  ABSL_RETURN_IF_ERROR(reduce_window->ReplaceOperandWith(
      0, known ? operand->AddInstruction(HloInstruction::CreateConstant(*std::move(known)))
               : BehindBarrier(operand)));
  return true;
}

}  // namespace rules_jax::xla_library
