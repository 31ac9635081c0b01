// Names inside XLA that no header we can compile exports. XLA ignores a name that it does not know,
// so //tests/pins checks each of these.
#pragma once

#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// The pass that splits kernels by the number of cores of the machine that compiles them.
constexpr char kParallelTaskAssigner[] = "cpu-parallel-task-assigner";

// XLA hoists a small loop into a call, all of which becomes one kernel.
inline bool IsHoistedLoop(const xla::HloInstruction& instruction) {
  return instruction.opcode() == xla::HloOpcode::kCall &&
         instruction.frontend_attributes().map().contains("xla_cpu_small_call");
}

// Whether the computations that it calls run as kernels of their own.
inline bool IsControlFlow(const xla::HloInstruction& instruction) {
  const xla::HloOpcode opcode = instruction.opcode();
  return opcode == xla::HloOpcode::kWhile || opcode == xla::HloOpcode::kConditional ||
         (opcode == xla::HloOpcode::kCall && !IsHoistedLoop(instruction));
}

}  // namespace rules_jax::xla_library
