// The command line of hlo_runner.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cc_consumer/program.h"

namespace rules_jax::runner {

extern const char kUsage[];

struct Options {
  std::string program;
  std::vector<std::string> assignments;  // NAME=VALUE
  std::string output_dir;
  std::string expect_dir;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::vector<std::string> custom_call_libraries;
  ProgramOptions program_options;
  bool benchmark = false;
  bool print_signature = false;
  bool help = false;
};

Result<Options> ParseOptions(const std::vector<std::string>& arguments);

}  // namespace rules_jax::runner
