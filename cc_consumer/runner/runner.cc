#include "cc_consumer/runner/runner.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/runner/benchmark.h"
#include "cc_consumer/runner/inputs.h"
#include "cc_consumer/runner/outputs.h"

namespace rules_jax::runner {
namespace {

// XLA asserts on some malformed programs, and a handler of the user's may fault.
void ReportCrash(int) {
  constexpr char kMessage[] =
      "XLA or a custom call crashed. The program may be damaged, so build or copy it again; "
      "TF_CPP_MIN_LOG_LEVEL=0 shows XLA's log\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  _exit(1);
}

void LeaveNoPartialFile(int signal) {
  RemovePartialFile();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

Result<> Call(const Function& function, const Options& options, std::ostream& out) {
  const Signature& signature = function.signature;
  if (options.print_signature) {
    out << signature.ToString() << "\n";
    return {};
  }
  RJ_ASSIGN_OR_RETURN(const auto inputs, ReadInputs(signature, options.assignments));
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

  if (options.benchmark) {
    RJ_ASSIGN_OR_RETURN(const std::string times,
                        Benchmark(call, options.benchmark_seconds.value_or(1)));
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
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) std::signal(signal, ReportCrash);
  for (int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, LeaveNoPartialFile) == SIG_IGN) std::signal(signal, SIG_IGN);
  }

  // `bazel run` starts in the runfiles, but paths are meant from where the user typed them. A
  // script under `bazel run` passes the variable on too, and means its own directory.
  const char* typed_in = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (typed_in &&
      std::filesystem::current_path(error).parent_path().filename() == tool.name + ".runfiles") {
    std::filesystem::current_path(typed_in, error);
  }
  if (error) {
    std::cerr << tool.name << ": cannot enter the working directory: " << error.message() << "\n";
    return 1;
  }
  return Execute(tool, {argv + 1, argv + argc}, std::cout, std::cerr);
}

}  // namespace rules_jax::runner
