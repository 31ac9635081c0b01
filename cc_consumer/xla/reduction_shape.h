// What the rewrites of reductions need to know about one.
#pragma once

#include <memory>
#include <optional>

#include "xla/hlo/ir/hlo_computation.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// Below these, a call of the runtime gains nothing, and would keep a small loop from becoming one
// kernel. jax.jit, too, leaves fewer elements than this to XLA's kernels.
constexpr int64_t kMinReducedElements = 4096, kMinReductionLength = 16;
// XLA's kernels add this many elements along each axis one after another, and then those sums.
constexpr int64_t kXlaWindow = 32;

// The operation of a reduction of one array, if it is one associative operation and nothing else.
// `kind` is kReduce or kReduceWindow.
inline std::optional<xla::HloOpcode> ReducerOf(const xla::HloInstruction& reduce,
                                               xla::HloOpcode kind = xla::HloOpcode::kReduce) {
  using xla::HloOpcode;
  if (reduce.opcode() != kind || !reduce.shape().IsArray()) return std::nullopt;
  const xla::HloInstruction* root = reduce.to_apply()->root_instruction();
  if (reduce.to_apply()->instruction_count() != 3 || root->unique_operands().size() != 2)
    return std::nullopt;
  for (const HloOpcode opcode :
       {HloOpcode::kAdd, HloOpcode::kMultiply, HloOpcode::kMaximum, HloOpcode::kMinimum,
        HloOpcode::kAnd, HloOpcode::kOr, HloOpcode::kXor}) {
    if (root->opcode() == opcode) return opcode;
  }
  return std::nullopt;
}

// The reduction's operation on two arrays. It is cloned, because XLA must not be passed an opcode
// that is not a constant; see opcodes.h.
inline std::unique_ptr<xla::HloInstruction> ApplyReducer(const xla::HloInstruction& reduce,
                                                         xla::HloInstruction* a,
                                                         xla::HloInstruction* b) {
  auto combined = reduce.to_apply()->root_instruction()->CloneWithNewOperands(a->shape(), {a, b});
  combined->set_metadata(reduce.metadata());
  return combined;
}

// How many elements go into each result.
inline int64_t ReductionLength(const xla::HloInstruction& reduce) {
  int64_t length = 1;
  for (const int64_t axis : reduce.dimensions())
    length *= reduce.operand(0)->shape().dimensions(axis);
  return length;
}

inline bool IsF32OrF64(const xla::HloInstruction& array) {
  return array.shape().element_type() == xla::F32 || array.shape().element_type() == xla::F64;
}

inline bool IsFloatSum(const xla::HloInstruction& reduce,
                       xla::HloOpcode kind = xla::HloOpcode::kReduce) {
  return ReducerOf(reduce, kind) == xla::HloOpcode::kAdd && IsF32OrF64(reduce) &&
         reduce.operand(1)->IsConstant() && reduce.operand(1)->literal().IsAll(0);
}

// Whether it sums an elementwise product that nothing else reads. The runtime can then multiply the
// two factors as it sums them.
inline bool IsSumOfProducts(const xla::HloInstruction& reduce) {
  return IsFloatSum(reduce) && reduce.operand(0)->opcode() == xla::HloOpcode::kMultiply &&
         reduce.operand(0)->user_count() == 1;
}

}  // namespace rules_jax::xla_library
