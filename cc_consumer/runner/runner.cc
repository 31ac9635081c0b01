#include "cc_consumer/runner/runner.h"

#include <iostream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/floating_point.h"
#include "cc_consumer/runner/benchmark.h"
#include "cc_consumer/runner/inputs.h"
#include "cc_consumer/runner/outputs.h"
#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {
namespace {

Result<> Call(const Function& function, const Options& options, std::ostream& out) {
  const Signature& signature = function.signature;
  if (options.print_signature) {
    out << signature.ToString() << "\n";
    return {};
  }
  RJ_ASSIGN_OR_RETURN(const auto inputs,
                      ReadInputs(signature, options.assignments, options.input_dir, options.fill));
  if (function.inspect) {
    RJ_RETURN_IF_ERROR(function.inspect(inputs));
  }
  std::vector<Tensor> outputs;
  const auto call = [&] { return function.call(inputs, outputs); };
  RJ_RETURN_IF_ERROR(call());
  if (options.trace) {
    RJ_ASSIGN_OR_RETURN(const Trace trace, function.trace(inputs));
    if (!options.trace_file.empty()) {
      RJ_RETURN_IF_ERROR(WriteFileAtomically(options.trace_file, trace.ToPerfetto()));
    }
    trace.Print(out);
  }

  // The comparison reads first, in case both flags name one directory.
  const Result<> compared = options.expect_dir.empty()
                                ? Result<>()
                                : CompareOutputs(signature.outputs, outputs, options.expect_dir,
                                                 options.rtol, options.atol);
  if (!options.output_dir.empty()) {
    RJ_RETURN_IF_ERROR(WriteOutputs(signature.outputs, outputs, options.output_dir));
  }
  RJ_RETURN_IF_ERROR(compared);

  // A caller updates large state in place, so the time should not include a copy of it.
  std::vector<Tensor> given = inputs;
  const auto timed = [&] { return function.call(given, outputs); };
  const auto reset = [&] {
    if (function.donate) given = function.donate(inputs);
  };
  const double seconds = options.benchmark_seconds.value_or(1);
  if (options.benchmark_rounds) {
    for (std::string line; std::getline(std::cin, line);) {
      RJ_ASSIGN_OR_RETURN(const std::string times,
                          Benchmark(timed, reset, seconds, /*least_calls=*/1));
      out << times << std::endl;
    }
  } else if (options.benchmark) {
    RJ_ASSIGN_OR_RETURN(const std::string times,
                        Benchmark(timed, reset, seconds, /*least_calls=*/10));
    out << times << "\n";
  } else if (options.output_dir.empty() && options.expect_dir.empty()) {
    for (const TensorSpec& spec : signature.outputs) {
      const Tensor& output = outputs[spec.index];
      out << spec.name << ": " << output.TypeString() << " = " << output.ToString() << "\n";
    }
  }
  return {};
}

Result<> Run(const Tool& tool, const Options& options, std::ostream& out) {
  RJ_ASSIGN_OR_RETURN(const Function function, tool.load(options));
  const Result<> result = Call(function, options, out);
  if (function.last_line) out << function.last_line() << "\n";
  return result;
}

}  // namespace

int Execute(const Tool& tool, const std::vector<std::string>& arguments, std::ostream& out,
            std::ostream& error) {
  const DefaultFloatMode float_mode;
  const Result<Options> options = ParseOptions(arguments, tool.takes_program);
  if (!options.ok()) {
    error << tool.name << ": " << options.error() << "\n\n" << Usage(tool.name, tool.takes_program);
    return 2;
  }
  if (options->help) {
    out << Usage(tool.name, tool.takes_program);
    return 0;
  }
  Result<> result = Run(tool, *options, out);
  if (result.ok() && !out.flush()) result = Error{"cannot write the results"};
  if (!result.ok()) error << tool.name << ": " << result.error() << "\n";
  return result.ok() ? 0 : 1;
}

int Main(const Tool& tool, int argc, char** argv) {
  HandleSignals();
  if (const Result<> entered = EnterWorkingDirectory(argv[0]); !entered.ok()) {
    std::cerr << tool.name << ": " << entered.error() << "\n";
    return 1;
  }
  return Execute(tool, {argv + 1, argv + argc}, std::cout, std::cerr);
}

}  // namespace rules_jax::runner
