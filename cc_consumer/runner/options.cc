#include "cc_consumer/runner/options.h"

#include <map>

#include "cc_consumer/errors.h"
#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/scanner.h"

namespace rules_jax::runner {

namespace {

constexpr char kCommonUsage[] = R"( [NAME=VALUE]... [FLAG]...

NAME is an input's name or index. VALUE is a literal (3.5, [[1,2],[3,4]]) or @FILE.npy.

  --signature             print the inputs and outputs, and run nothing
  --output_dir=DIR        write each result to DIR/NAME.npy instead of printing it
  --expect_dir=DIR        compare each result with DIR/NAME.npy instead of printing it
  --rtol=X, --atol=X      the tolerances of that comparison
  --benchmark             print the time of a call, as JSON
  --weights=[ARG=]FILE    a .safetensors or .npz file, for embed_weights = False
)";

constexpr char kProgramUsage[] = R"(
PROGRAM is HLO, StableHLO or a GraphDef, binary or text.

  --custom_calls=LIB.so   a library with the program's jax.ffi handlers
  --allow_xla_mismatch    run HLO that another XLA wrote
)";

Result<> SetTolerance(const std::string& flag, const std::string& text,
                      std::optional<double>& tolerance) {
  Scanner scanner(text);
  tolerance = scanner.TakeNumber<double>();
  if (tolerance && *tolerance >= 0 && scanner.Rest().empty()) return {};
  return Error{flag + " takes a number that is not negative, not " + text};
}

Result<> SetValue(const std::string& flag, const std::string& value, Options& options) {
  if (flag == "--rtol") return SetTolerance(flag, value, options.rtol);
  if (flag == "--atol") return SetTolerance(flag, value, options.atol);
  if (flag == "--output_dir") {
    options.output_dir = value;
  } else if (flag == "--expect_dir") {
    options.expect_dir = value;
  } else if (flag == "--weights") {
    options.weights.push_back(value);
  } else if (flag == "--custom_calls") {
    options.custom_call_libraries.push_back(value);
  } else {
    return Error{"there is no flag " + flag};
  }
  return value.empty() ? Error{flag + " needs a value"} : Result<>();
}

}  // namespace

std::string Usage(const std::string& name, bool takes_program) {
  return "usage: " + name + (takes_program ? " PROGRAM" : "") + kCommonUsage +
         (takes_program ? kProgramUsage : "");
}

Result<Options> ParseOptions(const std::vector<std::string>& arguments, bool takes_program) {
  Options options;
  const std::map<std::string, bool*> switches = {
      {"--allow_xla_mismatch", &options.allow_xla_mismatch},
      {"--benchmark", &options.benchmark},
      {"--help", &options.help},
      {"--signature", &options.print_signature},
      {"-h", &options.help},
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t equals = argument.find('=');
    const std::string flag = argument.substr(0, equals);
    if (const auto found = switches.find(flag); found != switches.end()) {
      if (equals != argument.npos) return Error{flag + " takes no value"};
      *found->second = true;
    } else if (StartsWith(argument, "--")) {
      std::string value;
      if (equals != argument.npos) {
        value = argument.substr(equals + 1);
      } else if (i + 1 < arguments.size() && !StartsWith(arguments[i + 1], "--")) {
        value = arguments[++i];
      }
      RJ_RETURN_IF_ERROR(SetValue(flag, value, options));
    } else if (takes_program && options.program.empty()) {
      options.program = argument;
    } else if (equals == argument.npos) {
      return Error{"expected NAME=VALUE, but got " + argument + "; quote a value that has spaces"};
    } else {
      options.assignments.push_back(argument);
    }
  }
  if (!takes_program && (options.allow_xla_mismatch || !options.custom_call_libraries.empty())) {
    return Error{"--allow_xla_mismatch and --custom_calls are flags of hlo_runner"};
  }
  if (takes_program && options.program.empty() && !options.help)
    return Error{"no PROGRAM was given"};
  return options;
}

}  // namespace rules_jax::runner
