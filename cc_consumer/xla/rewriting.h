// What the guards build on.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "xla/hlo/ir/hlo_module.h"
#include "xla/hlo/transforms/simplifiers/tuple_simplifier.h"
#include "xla/service/call_inliner.h"
#include "xla/service/hlo_creation_utils.h"

namespace rules_jax::xla_library {

// It says whether it applied.
using Rewrite = absl::FunctionRef<absl::StatusOr<bool>(xla::HloInstruction*)>;

// Offers it each instruction, users before their operands, and returns how many it rewrote.
inline absl::StatusOr<int> ApplyEverywhere(xla::HloModule& module, Rewrite rewrite) {
  int count = 0;
  for (xla::HloComputation* computation : module.MakeComputationPostOrder()) {
    const std::vector<xla::HloInstruction*> order = computation->MakeInstructionPostOrder();
    for (auto instruction = order.rbegin(); instruction != order.rend(); ++instruction) {
      if (computation->IsMarkedAsDead(*instruction)) continue;
      ABSL_ASSIGN_OR_RETURN(const bool applied, rewrite(*instruction));
      count += applied;
    }
  }
  return count;
}

// Afterwards, each operand is the instruction that computes it, whichever jit that was in.
inline absl::Status InlineCalls(xla::HloModule& module) {
  ABSL_RETURN_IF_ERROR(xla::CallInliner().Run(&module).status());
  return xla::TupleSimplifier().Run(&module).status();
}

template <typename... Lists>
std::vector<int64_t> Concatenated(const Lists&... lists) {
  std::vector<int64_t> all;
  (all.insert(all.end(), lists.begin(), lists.end()), ...);
  return all;
}

inline std::vector<int64_t> Axes(int64_t begin, int64_t end) {
  std::vector<int64_t> axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

inline absl::StatusOr<xla::HloInstruction*> Transposed(xla::HloInstruction* array,
                                                       const std::vector<int64_t>& order) {
  if (std::is_sorted(order.begin(), order.end())) return array;
  return xla::MakeTransposeHlo(array, order);
}

// The same value, which XLA's passes cannot see through. It costs nothing at run time, but for the
// fusion that it prevents.
inline xla::HloInstruction* BehindBarrier(xla::HloInstruction* value) {
  return value->AddInstruction(xla::HloInstruction::CreateUnary(
      value->shape(), xla::HloOpcode::kOptimizationBarrier, value));
}

inline absl::StatusOr<bool> ReplaceByReshaped(xla::HloInstruction* old,
                                              xla::HloInstruction* result) {
  ABSL_RETURN_IF_ERROR(old->parent()->ReplaceWithNewInstruction(
      old, xla::HloInstruction::CreateReshape(old->shape(), result)));
  return true;
}

}  // namespace rules_jax::xla_library
