// The command line of hlo_runner, and of the binary that each library has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cc_consumer/result.h"

namespace rules_jax::runner {

struct Options {
  std::string program;
  std::vector<std::string> assignments;  // NAME=VALUE
  std::string output_dir;
  std::string expect_dir;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::vector<std::string> custom_call_libraries;
  std::vector<std::string> weights;
  bool allow_xla_mismatch = false;
  bool benchmark = false;
  bool print_signature = false;
  bool help = false;
};

// A library's binary has its program built in, and so lacks PROGRAM and the flags about it.
Result<Options> ParseOptions(const std::vector<std::string>& arguments, bool takes_program);
std::string Usage(const std::string& name, bool takes_program);

}  // namespace rules_jax::runner
