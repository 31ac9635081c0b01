#include "cc_consumer/xla/aot/runtime_calls.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/status/status_macros.h"
#include "cc_consumer/xla/c_api.h"
#include "cc_consumer/xla/reduction_shape.h"
#include "xla/ffi/api/c_api.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

constexpr char kRuntimePrefix[] = "rules_jax.";

// Below this, a call gains nothing, and would keep a small loop from becoming one kernel.
constexpr int64_t kMinMatmulMultiplies = 16384;
// Along one axis, XLA's kernels sum up to this many terms about as accurately as jax.jit does.
constexpr int64_t kMaxXlaSumLength = 512;

// XLA wants a handler for each target, though only generated code ever runs these calls.
XLA_FFI_Error* PlaceholderHandler(XLA_FFI_CallFrame* frame) {
  XLA_FFI_Api_Version& version =
      reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata->api_version;
  version.major_version = XLA_FFI_API_MAJOR;
  version.minor_version = XLA_FFI_API_MINOR;
  return nullptr;
}

HloInstruction* Reshaped(HloInstruction* array, const std::vector<int64_t>& sizes) {
  return array->AddInstruction(HloInstruction::CreateReshape(
      ShapeUtil::MakeShape(array->shape().element_type(), sizes), array));
}

absl::Status ReplaceWithRuntimeCall(HloInstruction* old, const std::string& name,
                                    const xla::Shape& shape,
                                    const std::vector<HloInstruction*>& operands) {
  std::vector<xla::Shape> layouts;
  for (const HloInstruction* operand : operands)
    layouts.push_back(
        ShapeUtil::MakeShape(operand->shape().element_type(), operand->shape().dimensions()));
  HloInstruction* result = old->AddInstruction(HloInstruction::CreateCustomCall(
      shape, operands, kRuntimePrefix + name, layouts, "", xla::API_VERSION_TYPED_FFI));
  DeclareRuntimeCall(*result);
  result = Reshaped(result, {old->shape().dimensions().begin(), old->shape().dimensions().end()});
  if (shape.element_type() != old->shape().element_type()) {
    result = old->AddInstruction(HloInstruction::CreateConvert(old->shape(), result));
  }
  return old->parent()->ReplaceInstruction(old, result);
}

// "sum", "max" or "min", if the runtime can do all that `reduce` does.
std::string RuntimeReductionName(const HloInstruction& reduce) {
  if (IsFloatSum(reduce)) return "sum";
  const std::optional<HloOpcode> reducer = ReducerOf(reduce);
  if (!reducer || reduce.shape().element_type() != xla::F32 || !reduce.operand(1)->IsConstant())
    return "";
  const float initial = reduce.operand(1)->literal().GetFirstElement<float>();
  if (reducer == HloOpcode::kMaximum && initial == -INFINITY) return "max";
  return reducer == HloOpcode::kMinimum && initial == INFINITY ? "min" : "";
}

// The 8-bit integers that `operand` is, or widens.
HloInstruction* Int8Source(HloInstruction* operand) {
  const xla::PrimitiveType type = operand->shape().element_type();
  if (operand->opcode() == HloOpcode::kConvert && type == xla::S32)
    return Int8Source(operand->mutable_operand(0));
  return type == xla::S8 || type == xla::U8 ? operand : nullptr;
}

}  // namespace

void DeclareRuntimeCall(HloInstruction& call) {
  const std::string& target = call.custom_call_target();
  std::free(RulesJaxXlaApi()->register_custom_call(target.c_str(),
                                                   reinterpret_cast<void*>(PlaceholderHandler)));
  const std::string name = target.substr(sizeof kRuntimePrefix - 1);
  call.GetModule()->SetAndUniquifyInstrName(&call, name.substr(0, name.find(':')));
}

absl::StatusOr<bool> ReplaceReduction(HloInstruction* reduce, bool only_for_accuracy) {
  std::string kind = RuntimeReductionName(*reduce);
  if (kind.empty() || ReductionLength(*reduce) < kMinReductionLength) return false;
  HloInstruction* operand = reduce->mutable_operand(0);
  const auto sizes = operand->shape().dimensions();
  std::vector<int64_t> axes;
  for (const int64_t axis : reduce->dimensions()) {
    if (sizes[axis] > 1) axes.push_back(axis);
  }
  const auto [first, last] = std::minmax_element(axes.begin(), axes.end());
  const auto product = [&](int64_t begin, int64_t end) {
    return std::accumulate(sizes.begin() + begin, sizes.begin() + end, int64_t{1},
                           std::multiplies<>());
  };
  const int64_t outer = product(0, *first), length = product(*first, *last + 1),
                inner = product(*last + 1, sizes.size());
  if (length != ReductionLength(*reduce) || outer * length * inner < kMinReducedElements ||
      operand->IsConstant()) {
    return false;
  }
  const xla::PrimitiveType type = reduce->shape().element_type();
  const bool is_faster = type == xla::F32 && (inner == 1 || inner >= 8) && !only_for_accuracy;
  const bool is_more_accurate =
      kind == "sum" && length > (axes.size() > 1 ? kXlaWindow : kMaxXlaSumLength);
  if (!is_faster && !is_more_accurate) return false;
  std::vector<HloInstruction*> operands = {operand};
  if (IsSumOfProducts(*reduce) && operand->operand(0)->opcode() != HloOpcode::kBroadcast &&
      operand->operand(1)->opcode() != HloOpcode::kBroadcast) {
    kind = "sum_of_products";
    operands = {operand->mutable_operand(0), operand->mutable_operand(1)};
  }
  for (HloInstruction*& array : operands) array = Reshaped(array, {outer, length, inner});
  ABSL_RETURN_IF_ERROR(
      ReplaceWithRuntimeCall(reduce, kind, ShapeUtil::MakeShape(type, {outer, inner}), operands));
  return true;
}

absl::StatusOr<bool> ReplaceInt8Matmul(HloInstruction* dot) {
  if (dot->opcode() != HloOpcode::kDot) return false;
  const xla::DotDimensionNumbers& numbers = dot->dot_dimension_numbers();
  const xla::PrimitiveType type = dot->shape().element_type();
  HloInstruction *a = Int8Source(dot->mutable_operand(0)), *b = Int8Source(dot->mutable_operand(1));
  if (!a || !b || !xla::primitive_util::IsIntegralType(type) ||
      xla::primitive_util::BitWidth(type) > 32 || xla::primitive_util::BitWidth(type) < 8 ||
      numbers.lhs_batch_dimensions_size() || numbers.lhs_contracting_dimensions_size() != 1) {
    return false;
  }
  const int64_t a_axis = numbers.lhs_contracting_dimensions(0),
                b_axis = numbers.rhs_contracting_dimensions(0);
  const int64_t k = a->shape().dimensions(a_axis);
  const bool is_transposed = b_axis + 1 == b->shape().dimensions().size();
  if (a_axis + 1 != a->shape().dimensions().size() || (b_axis && !is_transposed) ||
      ShapeUtil::ElementsIn(dot->shape()) * k < kMinMatmulMultiplies) {
    return false;
  }
  const int64_t m = ShapeUtil::ElementsIn(a->shape()) / k,
                n = ShapeUtil::ElementsIn(b->shape()) / k;
  ABSL_RETURN_IF_ERROR(ReplaceWithRuntimeCall(
      dot, is_transposed ? "byte_product_transposed" : "byte_product",
      ShapeUtil::MakeShape(xla::S32, {m, n}),
      {Reshaped(a, {m, k}), is_transposed ? Reshaped(b, {n, k}) : Reshaped(b, {k, n})}));
  return true;
}

// XLA would copy the operands of a batched matmul into one order of axes. The runtime takes any,
// and the target names them as einsum does: rules_jax.product:ambk,anbk for attention's scores.
absl::StatusOr<bool> ReplaceBatchedMatmul(HloInstruction* dot) {
  if (dot->opcode() != HloOpcode::kDot) return false;
  const xla::DotDimensionNumbers& numbers = dot->dot_dimension_numbers();
  const size_t batch = numbers.lhs_batch_dimensions_size();
  const auto is_batch_of_matrices = [&](const HloInstruction* array) {
    return array->shape().element_type() == xla::F32 &&
           array->shape().dimensions().size() == batch + 2;
  };
  HloInstruction *a = dot->mutable_operand(0), *b = dot->mutable_operand(1);
  if (!batch || batch > 4 || numbers.lhs_contracting_dimensions_size() != 1 ||
      !is_batch_of_matrices(a) || !is_batch_of_matrices(b) || !is_batch_of_matrices(dot)) {
    return false;
  }
  const int64_t m = dot->shape().dimensions(batch), n = dot->shape().dimensions(batch + 1);
  const int64_t k = a->shape().dimensions(numbers.lhs_contracting_dimensions(0));
  // With one term there is no sum, which would lose the sign of a zero.
  if (m < 4 || n < 8 || k < 2 || m * n * k < kMinMatmulMultiplies / 2 ||
      ShapeUtil::IsZeroElementArray(dot->shape())) {
    return false;
  }
  std::string left(batch + 2, 'm'), right(batch + 2, 'n');
  left[numbers.lhs_contracting_dimensions(0)] = right[numbers.rhs_contracting_dimensions(0)] = 'k';
  for (size_t i = 0; i < batch; ++i)
    left[numbers.lhs_batch_dimensions(i)] = right[numbers.rhs_batch_dimensions(i)] = 'a' + i;
  ABSL_RETURN_IF_ERROR(
      ReplaceWithRuntimeCall(dot, "product:" + left + "," + right,
                             ShapeUtil::MakeShape(xla::F32, dot->shape().dimensions()), {a, b}));
  return true;
}

}  // namespace rules_jax::xla_library
