#include "cc_consumer/runner/runner.h"

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/runner/benchmark.h"
#include "cc_consumer/runner/custom_calls.h"
#include "cc_consumer/runner/inputs.h"
#include "cc_consumer/runner/options.h"
#include "cc_consumer/runner/outputs.h"

namespace rules_jax::runner {
namespace {

Result<Program> Load(const Options& options) {
  RJ_ASSIGN_OR_RETURN(const FileContent file, FileContent::Open(options.program));
  RJ_RETURN_IF_ERROR(
      InContext(options.program, RegisterCustomCalls(file.bytes(), options.custom_call_libraries)));
  return InContext(options.program, Program::FromBytes(file.bytes(), options.program_options));
}

Result<> Run(const Options& options, std::ostream& out) {
  RJ_ASSIGN_OR_RETURN(const Program program, Load(options));
  const Signature& signature = program.signature();
  if (options.print_signature) {
    out << signature.ToString() << "\n";
    return {};
  }
  RJ_ASSIGN_OR_RETURN(const auto inputs, ReadInputs(signature, options.assignments));
  RJ_ASSIGN_OR_RETURN(const auto outputs, program.Run(inputs));

  // The comparison reads first, in case both flags name one directory.
  const Result<> compared = options.expect_dir.empty()
                                ? Result<>()
                                : CompareOutputs(signature.outputs, outputs, options.expect_dir,
                                                 options.rtol, options.atol);
  if (!options.output_dir.empty()) {
    RJ_RETURN_IF_ERROR(WriteOutputs(signature.outputs, outputs, options.output_dir));
  }
  RJ_RETURN_IF_ERROR(compared);

  if (options.benchmark) {
    RJ_ASSIGN_OR_RETURN(const std::string times, Benchmark([&]() -> Result<> {
                          RJ_RETURN_IF_ERROR(program.Run(inputs));
                          return {};
                        }));
    out << times << "\n";
  } else if (options.output_dir.empty() && options.expect_dir.empty()) {
    for (const TensorSpec& spec : signature.outputs) {
      const Tensor& output = outputs[spec.index];
      out << spec.name << ": " << output.TypeString() << " = " << output.ToString() << "\n";
    }
  }
  return {};
}

}  // namespace

int Main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& error) {
  const Result<Options> options = ParseOptions(arguments);
  if (!options.ok()) {
    error << "hlo_runner: " << options.error() << "\n\n" << kUsage;
    return 2;
  }
  if (options->help) {
    out << kUsage;
    return 0;
  }
  Result<> result = Run(*options, out);
  if (result.ok() && !out.flush()) result = Error{"cannot write the results"};
  if (!result.ok()) error << "hlo_runner: " << result.error() << "\n";
  return result.ok() ? 0 : 1;
}

}  // namespace rules_jax::runner
