#pragma once

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cc_consumer/xla/c_api.h"
#include "cc_consumer/xla/opcodes.h"
#include "xla/hlo/ir/hlo_instruction.h"

namespace rules_jax::xla_library {

// Where in the user's program an instruction comes from.
struct Origin {
  Origin() = default;
  // JAX shares one function among the calls of a jit, so only `caller` may know the user's line.
  Origin(const xla::HloInstruction& instruction, const Origin& caller)
      : name(instruction.name()),
        opcode(OpcodeName(instruction.opcode())),
        path(instruction.metadata().op_name()),
        source(caller.source),
        prefix(caller.prefix) {
    if (!prefix.empty()) path = absl::StrCat(prefix, "/", path);
    if (instruction.opcode() == xla::HloOpcode::kCall) prefix = path;
    for (const xla::HloStackFrame& frame : instruction.GetStackTraceFromMetadata()) {
      const bool is_own = !absl::StartsWith(frame.file_name, "site-packages/");
      if (is_own || source.empty()) source = absl::StrCat(frame.file_name, ":", frame.line);
      if (is_own) break;
    }
  }

  RjOperation view() const { return {name.c_str(), opcode.c_str(), path.c_str(), source.c_str()}; }

  std::string name, opcode, path, source;
  // What the paths of the instructions that this one runs are relative to.
  std::string prefix;
};

}  // namespace rules_jax::xla_library
