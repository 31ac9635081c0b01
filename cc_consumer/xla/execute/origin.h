#pragma once

#include <string>

#include "absl/algorithm/container.h"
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
        library_source(caller.library_source),
        prefix(caller.prefix) {
    if (!prefix.empty()) path = absl::StrCat(prefix, "/", path);
    if (instruction.opcode() == xla::HloOpcode::kCall) prefix = path;
    const std::vector<xla::HloStackFrame> frames = instruction.GetStackTraceFromMetadata();
    if (frames.empty()) return;
    const auto own = absl::c_find_if(frames, [](const xla::HloStackFrame& frame) {
      return !absl::StartsWith(frame.file_name, "site-packages/");
    });
    const std::string innermost = absl::StrCat(frames[0].file_name, ":", frames[0].line);
    if (own != frames.end()) source = absl::StrCat(own->file_name, ":", own->line);
    if (source.empty()) source = innermost;
    library_source = innermost == source ? "" : innermost;
  }

  RjOperation view() const {
    return {name.c_str(), opcode.c_str(), path.c_str(), source.c_str(), library_source.c_str()};
  }

  std::string name, opcode, path, source, library_source;
  // What the paths of the instructions that this one runs are relative to.
  std::string prefix;
};

}  // namespace rules_jax::xla_library
