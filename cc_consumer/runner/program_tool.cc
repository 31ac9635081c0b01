#include "cc_consumer/runner/program_tool.h"

#include <iostream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/program.h"
#include "cc_consumer/runner/custom_calls.h"
#include "cc_consumer/runner/intermediates.h"
#include "cc_consumer/runner/program_trace.h"

namespace rules_jax::runner {
namespace {

ProgramOptions ToProgramOptions(const Options& options) {
  CacheOptions cache;
  cache.directory = options.cache_dir;
  cache.min_compile_seconds = options.cache_min_compile_seconds.value_or(cache.min_compile_seconds);
  cache.min_entry_bytes = options.cache_min_entry_bytes.value_or(cache.min_entry_bytes);
  cache.max_bytes = options.cache_max_bytes.value_or(cache.max_bytes);
  if (options.cache_log)
    cache.log = [](std::string_view line) { std::cerr << "cache: " << line << "\n"; };

  ProgramOptions converted;
  converted.allow_edited = options.allow_edited;
  converted.allow_xla_mismatch = options.allow_xla_mismatch;
  converted.cache = std::make_shared<CompilationCache>(std::move(cache));
  converted.plugin = options.plugin;
  converted.plugin_options = options.plugin_options;
  converted.threads = options.threads;
  converted.weights = options.weights;
  return converted;
}

Result<Function> Load(const Options& options) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(options.program));
  RJ_RETURN_IF_ERROR(
      InContext(options.program, RegisterCustomCalls(file.bytes(), options.custom_call_libraries)));
  const ProgramOptions program_options = ToProgramOptions(options);
  RJ_ASSIGN_OR_RETURN(
      const Program program,
      InContext(options.program, Program::FromBytes(file.bytes(), program_options)));

  Function function;
  function.signature = program.signature();
  function.call = [program](const auto& inputs, auto& outputs) -> Result<> {
    RJ_ASSIGN_OR_RETURN(outputs, program.Run(inputs));
    return {};
  };
  function.trace = [program](const auto& inputs) { return TraceProgram(program, inputs); };
  if (options.inspects_values()) {
    function.inspect = [program, file, options](const auto& inputs) {
      const Artifact& artifact = LoadedProgram::Of(program).artifact();
      return InspectIntermediates(program, artifact.Code(file.bytes()), inputs, options);
    };
  }
  if (options.stats)
    function.last_line = [cache = program_options.cache] { return cache->stats().ToJson(); };
  return function;
}

}  // namespace

Tool ProgramTool() { return {"hlo_runner", true, Load}; }

}  // namespace rules_jax::runner
