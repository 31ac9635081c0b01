#include <memory>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "cc_consumer/xla/guards/guards.h"
#include "xla/hlo/analysis/alias_info.h"
#include "xla/service/xla_transform.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;
using xla::HloOpcode;

const HloInstruction* StorageOf(const HloInstruction* value) {
  while (value->opcode() == HloOpcode::kBitcast ||
         value->opcode() == HloOpcode::kOptimizationBarrier) {
    value = value->operand(0);
  }
  return value;
}

bool IsSameValue(const HloInstruction* a, const HloInstruction* b) {
  return a == b || a->Identical(*b, IsSameValue);
}

// A fusion whose root writes over one of its operands.
class UpdateInPlace {
 public:
  UpdateInPlace(HloInstruction* fusion, HloInstruction* update) : fusion_(fusion), update_(update) {
    for (const auto& [written, _] : xla::AliasInfo().GetInPlaceInputOutputPairs(fusion)) {
      const HloInstruction* storage = StorageOf(fusion->operand(written.operand_number));
      for (const int64_t number : Axes(0, fusion->operand_count())) {
        if (IsSameValue(StorageOf(fusion->operand(number)), storage))
          readers_.insert(fusion->fused_parameter(number));
      }
    }
    for (const HloInstruction* each : update->parent()->MakeInstructionPostOrder()) {
      if (absl::c_any_of(each->operands(), [&](auto* operand) { return readers_.count(operand); }))
        readers_.insert(each);
    }
  }

  // Computes in advance each operand of the update that could read what it has overwritten.
  absl::StatusOr<bool> SeparateReads() {
    const bool is_scatter = update_->opcode() == HloOpcode::kScatter;
    // One element is written after everything has been read.
    if (!is_scatter && xla::ShapeUtil::ElementsIn(update_->operand(1)->shape()) == 1) return false;
    bool changed = false;
    for (const int64_t number :
         Axes(is_scatter ? update_->operand_count() / 2 : 1, update_->operand_count())) {
      const HloInstruction* operand = update_->operand(number);
      if (!readers_.count(operand) || (!is_scatter && number == 1 && ReadsWhereItWrites(operand)))
        continue;
      ABSL_ASSIGN_OR_RETURN(HloInstruction * kernel, KernelFor(operand));
      ABSL_RETURN_IF_ERROR(update_->ReplaceOperandWith(number, fusion_->AddFusionOperand(kernel)));
      // XLA removes operands only from a fusion that has a user.
      ABSL_RETURN_IF_ERROR(RemoveWhatIsUnused(*kernel->fused_instructions_computation()));
      changed = true;
    }
    if (changed) ABSL_RETURN_IF_ERROR(RemoveWhatIsUnused(*update_->parent()));
    return changed;
  }

 private:
  // Whether each element of `value` reads only the element that it will replace.
  bool ReadsWhereItWrites(const HloInstruction* value) {
    if (!readers_.count(value) || !checked_.insert(value).second) return true;
    if (value->IsElementwise())
      return absl::c_all_of(value->operands(),
                            [&](auto* each) { return ReadsWhereItWrites(each); });
    const bool is_dynamic = value->opcode() == HloOpcode::kDynamicSlice;
    if ((!is_dynamic && value->opcode() != HloOpcode::kSlice) ||
        !IsSameValue(value->operand(0), update_->operand(0))) {
      return false;
    }
    return absl::c_all_of(Axes(0, value->shape().dimensions().size()), [&](int64_t axis) {
      const HloInstruction* start = update_->operand(2 + axis);
      if (is_dynamic) return IsSameValue(value->operand(1 + axis), start);
      return start->IsConstant() && value->slice_strides(axis) == 1 &&
             start->literal().GetFirstInteger() == value->slice_starts(axis);
    });
  }

  absl::StatusOr<HloInstruction*> KernelFor(const HloInstruction* value) const {
    xla::HloComputation* body = fusion_->GetModule()->AddEmbeddedComputation(
        update_->parent()->CloneWithReplacements(nullptr, {}, nullptr, "read", value));
    // If the root were an update, this kernel would work in place too.
    body->set_root_instruction(body->AddInstruction(
        HloInstruction::CreateUnary(value->shape(), HloOpcode::kCopy, body->root_instruction())));
    HloInstruction* kernel = fusion_->AddInstruction(HloInstruction::CreateFusion(
        value->shape(), HloInstruction::FusionKind::kLoop, fusion_->operands(), body));
    ABSL_RETURN_IF_ERROR(kernel->CopyAllControlDepsFrom(fusion_));
    return kernel;
  }

  static absl::Status RemoveWhatIsUnused(xla::HloComputation& body) {
    const std::vector<HloInstruction*> order = body.MakeInstructionPostOrder();
    for (auto each = order.rbegin(); each != order.rend(); ++each) {
      if ((*each)->IsDead() && (*each)->opcode() != HloOpcode::kParameter)
        ABSL_RETURN_IF_ERROR(body.RemoveInstruction(*each));
    }
    HloInstruction* fusion = body.FusionInstruction();
    for (int64_t number = fusion->operand_count(); number--;) {
      if (!body.parameter_instruction(number)->IsDead()) continue;
      ABSL_RETURN_IF_ERROR(body.RemoveInstructionAndUnusedOperands(
          body.parameter_instruction(number), std::nullopt, /*ignore_control_dependencies=*/true));
    }
    return absl::OkStatus();
  }

  HloInstruction *fusion_, *update_;
  // What depends on the array that is overwritten.
  absl::flat_hash_set<const HloInstruction*> readers_, checked_;
};

struct ReadSeparator : xla::HloXlaTransform {
  using HloXlaTransform::HloXlaTransform;

  absl::StatusOr<bool> Transform(xla::HloModule* module) override {
    if (!AreGuardsOn()) return false;
    std::vector<UpdateInPlace> updates;
    for (xla::HloComputation* computation : module->MakeNonfusionComputations()) {
      for (HloInstruction* fusion : computation->instructions()) {
        if (fusion->opcode() != HloOpcode::kFusion) continue;
        auto* root = const_cast<HloInstruction*>(StorageOf(fusion->fused_expression_root()));
        if (root->opcode() == HloOpcode::kDynamicUpdateSlice ||
            root->opcode() == HloOpcode::kScatter) {
          updates.emplace_back(fusion, root);
        }
      }
    }
    bool changed = false;
    for (UpdateInPlace& update : updates) {
      ABSL_ASSIGN_OR_RETURN(const bool separated, update.SeparateReads());
      changed |= separated;
    }
    return changed;
  }
};

}  // namespace

void SeparateReadsFromUpdatesInPlace() {
  static std::once_flag once;
  std::call_once(once, xla::RegisterHloXlaTransform,
                 xla::HloXlaTransform::PipelineStage::kPreScheduler,
                 std::make_shared<ReadSeparator>("rules-jax-separate-reads"));
}

}  // namespace rules_jax::xla_library
