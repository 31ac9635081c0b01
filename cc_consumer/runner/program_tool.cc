#include "cc_consumer/runner/program_tool.h"

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/program.h"
#include "cc_consumer/runner/custom_calls.h"

namespace rules_jax::runner {
namespace {

Result<Function> Load(const Options& options) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(options.program));
  RJ_RETURN_IF_ERROR(
      InContext(options.program, RegisterCustomCalls(file.bytes(), options.custom_call_libraries)));
  ProgramOptions program_options;
  program_options.allow_xla_mismatch = options.allow_xla_mismatch;
  program_options.weights = options.weights;
  RJ_ASSIGN_OR_RETURN(
      const Program program,
      InContext(options.program, Program::FromBytes(file.bytes(), program_options)));
  return Function{program.signature(), [program](const auto& inputs, auto& outputs) -> Result<> {
                    RJ_ASSIGN_OR_RETURN(outputs, program.Run(inputs));
                    return {};
                  }};
}

}  // namespace

Tool ProgramTool() { return {"hlo_runner", true, Load}; }

}  // namespace rules_jax::runner
