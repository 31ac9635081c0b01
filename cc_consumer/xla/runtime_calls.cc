#include "cc_consumer/xla/runtime_calls.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/status/status_macros.h"
#include "cc_consumer/xla/c_api.h"
#include "xla/ffi/api/c_api.h"
#include "xla/primitive_util.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;
using xla::ShapeUtil;

// Below these, a call gains nothing, and would keep a small loop from becoming one kernel.
constexpr int64_t kLeastReduced = 4096, kLeastLength = 16, kLeastMultiplied = 16384;
// The operand of a call is a whole buffer, where a kernel could compute it on the way.
constexpr int64_t kMostMaterialized = 4 << 20;

// XLA wants a handler for each target, though only generated code ever runs these calls.
XLA_FFI_Error* NeverRuns(XLA_FFI_CallFrame* frame) {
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

absl::Status Replace(HloInstruction* old, const std::string& name, const xla::Shape& shape,
                     const std::vector<HloInstruction*>& operands) {
  const std::string target = "rules_jax." + name;
  std::free(
      RulesJaxXlaApi()->register_custom_call(target.c_str(), reinterpret_cast<void*>(NeverRuns)));
  std::vector<xla::Shape> layouts;
  for (const HloInstruction* operand : operands)
    layouts.push_back(
        ShapeUtil::MakeShape(operand->shape().element_type(), operand->shape().dimensions()));
  HloInstruction* result = old->AddInstruction(HloInstruction::CreateCustomCall(
      shape, operands, target, layouts, "", xla::API_VERSION_TYPED_FFI));
  old->GetModule()->SetAndUniquifyInstrName(result, name.substr(0, name.find(':')));
  result = Reshaped(result, {old->shape().dimensions().begin(), old->shape().dimensions().end()});
  if (shape.element_type() != old->shape().element_type()) {
    result = old->AddInstruction(HloInstruction::CreateConvert(old->shape(), result));
  }
  return old->parent()->ReplaceInstruction(old, result);
}

// "sum", "max" or "min", if that is all that `reduce` does.
std::string KindOf(const HloInstruction& reduce) {
  const HloInstruction *root = reduce.to_apply()->root_instruction(), *start = reduce.operand(1);
  if (!start->IsConstant() || reduce.to_apply()->instruction_count() != 3 ||
      root->unique_operands().size() != 2)
    return "";
  const float identity = start->literal().GetFirstElement<float>();
  if (root->opcode() == HloOpcode::kAdd && identity == 0) return "sum";
  if (root->opcode() == HloOpcode::kMaximum && identity == -INFINITY) return "max";
  return root->opcode() == HloOpcode::kMinimum && identity == INFINITY ? "min" : "";
}

absl::StatusOr<bool> ReplaceReduction(HloInstruction* reduce) {
  if (reduce->shape().element_type() != xla::F32 || reduce->dimensions().empty()) return false;
  std::string kind = KindOf(*reduce);
  HloInstruction* operand = reduce->mutable_operand(0);
  const auto [first, last] =
      std::minmax_element(reduce->dimensions().begin(), reduce->dimensions().end());
  const auto sizes = operand->shape().dimensions();
  const auto product = [&](int64_t begin, int64_t end) {
    return std::accumulate(sizes.begin() + begin, sizes.begin() + end, int64_t{1},
                           std::multiplies<>());
  };
  const int64_t outer = product(0, *first), length = product(*first, *last + 1),
                inner = product(*last + 1, sizes.size());
  const int64_t count = outer * length * inner;
  const bool is_one_run = outer * inner == ShapeUtil::ElementsIn(reduce->shape());
  const bool is_computed = operand->IsElementwise() || operand->opcode() == HloOpcode::kBroadcast ||
                           operand->opcode() == HloOpcode::kCall;
  if (kind.empty() || !is_one_run || count < kLeastReduced || length < kLeastLength ||
      (inner > 1 && inner < 8) || operand->IsConstant() ||
      (is_computed && count > kMostMaterialized)) {
    return false;
  }
  std::vector<HloInstruction*> operands = {operand};
  if (kind == "sum" && operand->opcode() == HloOpcode::kMultiply && operand->user_count() == 1 &&
      operand->operand(0)->opcode() != HloOpcode::kBroadcast &&
      operand->operand(1)->opcode() != HloOpcode::kBroadcast) {
    kind = "sum_of_products";
    operands = {operand->mutable_operand(0), operand->mutable_operand(1)};
  }
  for (HloInstruction*& array : operands) array = Reshaped(array, {outer, length, inner});
  ABSL_RETURN_IF_ERROR(
      Replace(reduce, kind, ShapeUtil::MakeShape(xla::F32, {outer, inner}), operands));
  return true;
}

// The 8-bit integers that `operand` is, or widens.
HloInstruction* BytesIn(HloInstruction* operand) {
  const xla::PrimitiveType type = operand->shape().element_type();
  if (operand->opcode() == HloOpcode::kConvert && type == xla::S32)
    return BytesIn(operand->mutable_operand(0));
  return type == xla::S8 || type == xla::U8 ? operand : nullptr;
}

absl::StatusOr<bool> ReplaceByteProduct(HloInstruction* dot) {
  const xla::DotDimensionNumbers& numbers = dot->dot_dimension_numbers();
  const xla::PrimitiveType type = dot->shape().element_type();
  HloInstruction *a = BytesIn(dot->mutable_operand(0)), *b = BytesIn(dot->mutable_operand(1));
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
      ShapeUtil::ElementsIn(dot->shape()) * k < kLeastMultiplied) {
    return false;
  }
  const int64_t m = ShapeUtil::ElementsIn(a->shape()) / k,
                n = ShapeUtil::ElementsIn(b->shape()) / k;
  ABSL_RETURN_IF_ERROR(
      Replace(dot, is_transposed ? "byte_product_transposed" : "byte_product",
              ShapeUtil::MakeShape(xla::S32, {m, n}),
              {Reshaped(a, {m, k}), is_transposed ? Reshaped(b, {n, k}) : Reshaped(b, {k, n})}));
  return true;
}

// XLA would copy the operands of a batched product into one order of axes. The runtime takes any,
// and the target names them as einsum does: rules_jax.product:ambk,anbk for attention's scores.
absl::StatusOr<bool> ReplaceBatchedProduct(HloInstruction* dot) {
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
  if (m < 4 || n < 8 ||
      m * n * a->shape().dimensions(numbers.lhs_contracting_dimensions(0)) < kLeastMultiplied / 2 ||
      ShapeUtil::IsZeroElementArray(dot->shape())) {
    return false;
  }
  std::string left(batch + 2, 'm'), right(batch + 2, 'n');
  left[numbers.lhs_contracting_dimensions(0)] = right[numbers.rhs_contracting_dimensions(0)] = 'k';
  for (size_t i = 0; i < batch; ++i)
    left[numbers.lhs_batch_dimensions(i)] = right[numbers.rhs_batch_dimensions(i)] = 'a' + i;
  ABSL_RETURN_IF_ERROR(Replace(dot, "product:" + left + "," + right,
                               ShapeUtil::MakeShape(xla::F32, dot->shape().dimensions()), {a, b}));
  return true;
}

}  // namespace

absl::StatusOr<bool> CallRuntime(xla::HloModule& module, bool for_reductions) {
  bool any = false;
  for (xla::HloComputation* computation : module.MakeComputationPostOrder()) {
    for (HloInstruction* instruction : computation->MakeInstructionPostOrder()) {
      const bool is_reduction = for_reductions && instruction->opcode() == HloOpcode::kReduce;
      if (!is_reduction && instruction->opcode() != HloOpcode::kDot) continue;
      const auto replace = is_reduction                                      ? ReplaceReduction
                           : instruction->shape().element_type() == xla::F32 ? ReplaceBatchedProduct
                                                                             : ReplaceByteProduct;
      ABSL_ASSIGN_OR_RETURN(const bool replaced, replace(instruction));
      any |= replaced;
    }
  }
  return any;
}

}  // namespace rules_jax::xla_library
