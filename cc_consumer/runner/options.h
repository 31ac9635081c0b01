// The command line of hlo_runner, and of the binary that each library has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cc_consumer/plugin_options.h"
#include "cc_consumer/result.h"

namespace rules_jax::runner {

struct Options {
  std::string program;
  std::string method;
  std::vector<std::string> assignments;  // NAME=VALUE
  std::string input_dir;
  std::string fill;
  std::string output_dir;
  std::string expect_dir;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::vector<std::string> custom_call_libraries;
  std::vector<std::string> weights;
  std::string plugin;
  PluginOptions plugin_options;
  uint64_t threads = 0;

  std::string cache_dir;
  std::optional<double> cache_min_compile_seconds;
  std::optional<uint64_t> cache_min_entry_bytes;
  std::optional<uint64_t> cache_max_bytes;
  bool cache_log = false;
  bool stats = false;

  bool trace = false;
  std::string trace_file;
  std::string dump_values;
  std::vector<std::string> dump_operations;
  std::vector<std::string> dump_scopes;
  uint64_t dump_max_bytes = uint64_t{1} << 30;
  bool stop_at_nan = false;

  bool allow_edited = false;
  bool allow_xla_mismatch = false;
  bool benchmark = false;
  std::optional<double> benchmark_seconds;
  bool benchmark_rounds = false;
  bool print_signature = false;
  bool help = false;

  bool inspects_values() const { return stop_at_nan || !dump_values.empty(); }
};

// A library's binary has its program built in, and so lacks PROGRAM and the flags about it.
Result<Options> ParseOptions(const std::vector<std::string>& arguments, bool takes_program);
std::string Usage(const std::string& name, bool takes_program);

}  // namespace rules_jax::runner
