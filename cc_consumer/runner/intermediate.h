#pragma once

#include <string>
#include <vector>

#include "cc_consumer/tensor.h"

namespace rules_jax::runner {

inline std::string BothLines(const std::string& source, const std::string& library_source) {
  return library_source.empty() ? source : source + " (inside " + library_source + ")";
}

// An input, a constant, or an array that an operation has just computed.
struct Intermediate {
  int64_t number;
  std::string name;    // The input's, or the HLO instruction's.
  std::string opcode;  // XLA's name for the operation: "exponential".
  std::string source;
  std::string library_source;  // The innermost line, if it is another.
  std::vector<int64_t> operands;
  std::vector<int64_t> iterations;
  Tensor tensor;
  std::string primitive = {};  // JAX's name for the operation: "exp".
  std::string scope = {};

  bool is_input() const { return opcode == "parameter"; }
};

}  // namespace rules_jax::runner
