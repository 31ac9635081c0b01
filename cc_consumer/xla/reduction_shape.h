// What the guards of reductions need to know about one.
#pragma once

#include <memory>
#include <optional>

#include "xla/hlo/ir/hlo_computation.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// XLA leaves fewer elements than this to its own kernels.
constexpr int64_t kMinReducedElements = 4096;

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

}  // namespace rules_jax::xla_library
