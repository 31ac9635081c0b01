// Never pass XLA an HloOpcode, or another enum of one byte, that is not a constant. g++ can leave
// stray bits in the rest of the register, and clang, which built XLA, counts on zeros there.
// //tests/pins:opcode_arguments_test checks every call.
#pragma once

#include <string_view>

#include "xla/hlo/ir/hlo_opcode.h"

namespace rules_jax::xla_library {

// As XLA spells it. XLA's own function for this would take the opcode as an argument.
inline std::string_view OpcodeName(xla::HloOpcode opcode) {
#define RJ_OPCODE_NAME(enumerator, name, ...) name,
  static constexpr std::string_view kNames[] = {HLO_OPCODE_LIST(RJ_OPCODE_NAME)};
#undef RJ_OPCODE_NAME
  return kNames[static_cast<int>(opcode)];
}

}  // namespace rules_jax::xla_library
