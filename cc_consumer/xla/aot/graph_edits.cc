#include "cc_consumer/xla/aot/graph_edits.h"

#include <fstream>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "cc_consumer/xla/aot/kernel_hooks.h"
#include "cc_consumer/xla/aot/operations_json.h"
#include "cc_consumer/xla/aot/runtime_calls.h"
#include "cc_consumer/xla/aot/simplify.h"
#include "cc_consumer/xla/files.h"
#include "cc_consumer/xla/hlo.h"
#include "xla/hlo/parser/hlo_parser.h"
#include "xla/hlo/transforms/simplifiers/hlo_dce.h"

namespace rules_jax::xla_library {
namespace {

using xla::HloInstruction;

void RemoveAncestorsOf(const HloInstruction* value, std::vector<HloInstruction*>& instructions) {
  absl::flat_hash_set<const HloInstruction*> ancestors;
  for (std::vector<const HloInstruction*> pending = {value}; !pending.empty();) {
    const HloInstruction* next = pending.back();
    pending.pop_back();
    if (ancestors.insert(next).second)
      pending.insert(pending.end(), next->operands().begin(), next->operands().end());
  }
  const auto is_ancestor = [&](const HloInstruction* each) { return ancestors.contains(each); };
  instructions.erase(std::remove_if(instructions.begin(), instructions.end(), is_ancestor),
                     instructions.end());
}

class GraphEditor {
 public:
  explicit GraphEditor(xla::HloModule& module) {
    for (xla::HloComputation* computation : module.computations()) {
      for (HloInstruction* each : computation->instructions()) current_[each->name()] = each;
    }
  }

  absl::Status Apply(const xla::HloComputation& edit) {
    const HloInstruction& root = *edit.root_instruction();
    if (!root.frontend_attributes().map().contains(kStaysALoop)) return Replace(edit);
    ABSL_ASSIGN_OR_RETURN(HloInstruction * loop, Named(root, "reads"));
    loop->set_frontend_attribute(kStaysALoop, "true");
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<HloInstruction*> Named(const HloInstruction& part, const char* attribute) const {
    const auto found = current_.find(part.get_frontend_attribute(attribute).value_or(""));
    if (found != current_.end()) return found->second;
    return absl::InternalError("the program lacks the instruction in " + part.ToString());
  }

  absl::Status Replace(const xla::HloComputation& edit) {
    const HloInstruction& root = *edit.root_instruction();
    ABSL_ASSIGN_OR_RETURN(HloInstruction * old, Named(root, "replaces"));
    ABSL_ASSIGN_OR_RETURN(const HloInstruction* origin, Named(root, "origin"));
    std::vector<HloInstruction*> users = old->users();  // The edit may read it too.
    absl::flat_hash_map<const HloInstruction*, HloInstruction*> copies;
    for (const HloInstruction* part : edit.MakeInstructionPostOrder()) {
      if (part->opcode() == xla::HloOpcode::kParameter) {
        ABSL_ASSIGN_OR_RETURN(copies[part], Named(*part, "reads"));
        continue;
      }
      std::vector<HloInstruction*> operands;
      for (const HloInstruction* operand : part->operands()) operands.push_back(copies.at(operand));
      HloInstruction* copy = copies[part] =
          old->parent()->AddInstruction(part->CloneWithNewOperands(part->shape(), operands));
      copy->set_frontend_attributes({});
      copy->set_metadata(origin->metadata());
      if (copy->opcode() == xla::HloOpcode::kCustomCall) DeclareRuntimeCall(*copy);
      if (const auto name = part->get_frontend_attribute("defines")) current_[*name] = copy;
    }
    HloInstruction* replacement = copies.at(&root);
    if (const auto output = root.get_frontend_attribute("output"))
      return old->parent()->root_instruction()->ReplaceOperandWith(std::stoi(*output), replacement);
    current_[*root.get_frontend_attribute("replaces")] = replacement;
    if (root.get_frontend_attribute("among") == "later") RemoveAncestorsOf(replacement, users);
    if (old->IsRoot()) old->parent()->set_root_instruction(replacement);
    for (HloInstruction* user : users) ABSL_RETURN_IF_ERROR(old->ReplaceUseWith(user, replacement));
    return absl::OkStatus();
  }

  // By the names that the graph was written with.
  absl::flat_hash_map<std::string, HloInstruction*> current_;
};

}  // namespace

absl::Status WriteGraph(const RjSource& source, const char* path) {
  ABSL_ASSIGN_OR_RETURN(const xla::XlaComputation computation, ReadComputation(source));
  ABSL_ASSIGN_OR_RETURN(const auto module, ToModule(computation));
  ABSL_RETURN_IF_ERROR(InlineAndSimplify(*module));
  ABSL_ASSIGN_OR_RETURN(const std::string json, ComputationsAsJson(*module));
  std::ofstream file(path);
  file << json;
  return Close(path, file);
}

absl::Status ApplyGraphEdits(xla::HloModule& module, const std::string& path) {
  std::ifstream file(path);
  if (!file) return absl::OkStatus();
  std::ostringstream text;
  text << file.rdbuf();
  ABSL_ASSIGN_OR_RETURN(const auto edits, xla::ParseAndReturnUnverifiedModule(text.str()));
  GraphEditor editor(module);
  for (const xla::HloComputation* edit : edits->computations()) {
    if (edit != edits->entry_computation()) ABSL_RETURN_IF_ERROR(editor.Apply(*edit));
  }
  return xla::HloDCE().Run(&module).status();
}

}  // namespace rules_jax::xla_library
