#include "cc_consumer/xla/execute/small_operations.h"

#include <cstring>
#include <deque>

#include "cc_consumer/xla/executable.h"
#include "tsl/platform/denormal.h"
#include "xla/hlo/evaluator/hlo_evaluator.h"
#include "xla/layout_util.h"

namespace rules_jax::xla_library {
namespace {

// The evaluator takes about as long for this many elements as XLA does to compile.
constexpr int64_t kMostEvaluatedElements = 1 << 13;

bool IsEvaluatedArray(const xla::Shape& shape) {
  if (!shape.IsArray() || !shape.is_static() ||
      !xla::LayoutUtil::IsMonotonicWithDim0Major(shape.layout()))
    return false;
  const xla::PrimitiveType type = shape.element_type();
  return xla::ShapeUtil::ElementsIn(shape) <= kMostEvaluatedElements &&
         (type == xla::PRED || type == xla::S32 || type == xla::U32 || type == xla::S64 ||
          type == xla::U64 || type == xla::F32 || type == xla::F64);
}

bool IsEvaluatedOpcode(const xla::HloInstruction& instruction) {
  switch (instruction.opcode()) {
    case xla::HloOpcode::kConvert:  // C++ does not say what a float out of range becomes.
      return instruction.operand(0)->shape().element_type() != xla::F32 &&
             instruction.operand(0)->shape().element_type() != xla::F64;
    case xla::HloOpcode::kDot:
      return xla::ShapeUtil::ElementsIn(instruction.operand(0)->shape()) *
                 xla::ShapeUtil::ElementsIn(instruction.operand(1)->shape()) <=
             64 * kMostEvaluatedElements;
    case xla::HloOpcode::kReduce:  // It adds in sequence, so a long sum would be less accurate.
      return xla::ShapeUtil::ElementsIn(instruction.operand(0)->shape()) <=
             32 * xla::ShapeUtil::ElementsIn(instruction.shape());
    case xla::HloOpcode::kAbs:
    case xla::HloOpcode::kAdd:
    case xla::HloOpcode::kAnd:
    case xla::HloOpcode::kBroadcast:
    case xla::HloOpcode::kCompare:
    case xla::HloOpcode::kConcatenate:
    case xla::HloOpcode::kDivide:
    case xla::HloOpcode::kDynamicSlice:
    case xla::HloOpcode::kDynamicUpdateSlice:
    case xla::HloOpcode::kGather:
    case xla::HloOpcode::kIota:
    case xla::HloOpcode::kMaximum:
    case xla::HloOpcode::kMinimum:
    case xla::HloOpcode::kMultiply:
    case xla::HloOpcode::kNegate:
    case xla::HloOpcode::kNot:
    case xla::HloOpcode::kOr:
    case xla::HloOpcode::kPad:
    case xla::HloOpcode::kReverse:
    case xla::HloOpcode::kScatter:
    case xla::HloOpcode::kSelect:
    case xla::HloOpcode::kSlice:
    case xla::HloOpcode::kSqrt:
    case xla::HloOpcode::kSubtract:
    case xla::HloOpcode::kTranspose:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::shared_ptr<void> EvaluateIfSmall(const xla::HloInstruction& instruction,
                                      absl::Span<const RjArgument> operands) {
  if (!IsEvaluatedArray(instruction.shape())) return nullptr;
  std::deque<xla::BorrowingLiteral> literals;
  absl::flat_hash_map<const xla::HloInstruction*, const xla::LiteralBase*> values;
  for (size_t i = 0; i < operands.size(); ++i) {
    const xla::HloInstruction* operand = instruction.operand(i);
    if (!IsEvaluatedArray(operand->shape()) || !operands[i].data) return nullptr;
    values[operand] =
        &literals.emplace_back(static_cast<const char*>(operands[i].data), operand->shape());
  }
  if (!IsEvaluatedOpcode(instruction)) return nullptr;

  const tsl::port::ScopedFlushDenormal flush;
  xla::HloEvaluator evaluator;
  evaluator.set_reduce_use_fast_path(false);  // It adds in f64, which would hide an overflow.
  const absl::StatusOr<xla::Literal> result = evaluator.Evaluate(&instruction, {}, false, values);
  if (!result.ok() || !IsEvaluatedArray(result->shape())) return nullptr;
  std::shared_ptr<void> data = AllocateBuffer(result->size_bytes());
  if (data && result->size_bytes())
    std::memcpy(data.get(), result->untyped_data(), result->size_bytes());
  return data;
}

}  // namespace rules_jax::xla_library
