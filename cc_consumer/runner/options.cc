#include "cc_consumer/runner/options.h"

#include <functional>
#include <map>
#include <sstream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/scanner.h"
#include "cc_consumer/internal/errors.h"

namespace rules_jax::runner {

namespace {

constexpr char kCommonUsage[] = R"( [NAME=VALUE]... [FLAG]...

NAME is an input's name or index. VALUE is a literal (3.5, [[1,2],[3,4]]) or @FILE.npy.

  --signature             print the inputs and outputs, and run nothing
  --input_dir=DIR         read each input that has no NAME=VALUE from DIR/NAME.npy
  --fill=NUMBER           give every element of each input that is still missing that value
  --output_dir=DIR        write each result to DIR/NAME.npy instead of printing it
  --expect_dir=DIR        compare each result with DIR/NAME.npy instead of printing it
  --rtol=X, --atol=X      the tolerances of that comparison
  --benchmark[=SECONDS]   print the time of a call, as JSON
  --benchmark_rounds      the same once for each line of standard input, to take turns with others
  --weights=[ARG=]FILE    a .safetensors or .npz file, for embed_weights = False; for a sharded
                          checkpoint, its .index.json, or this flag once for each shard
  --threads=N             how many threads work on a call
  --trace[=FILE.json]     list the kernels of a call and their source lines, with times; FILE is
                          for Perfetto

  --dump_values=DIR       write every intermediate value as .npy, with DIR/index.json
  --dump_operations=A,B   only those of these operations, such as exp,divide
  --dump_scopes=A,B       only those inside these scopes
  --dump_max_bytes=N      stop past this size (default 1G)
  --stop_at_nan           stop at the first NaN or infinity, and name its line
)";

constexpr char kLibraryUsage[] =
    "\n  --method=NAME           the method to run, if the library has several `programs`\n";

constexpr char kProgramUsage[] = R"(
PROGRAM is HLO, StableHLO or a GraphDef, binary or text.

  --custom_calls=LIB.so   a library with the program's jax.ffi handlers
  --allow_xla_mismatch    run HLO that another XLA wrote
  --allow_edited          run a file whose digest does not match
  --plugin=LIB.so         run StableHLO on a PJRT plugin
  --plugin_option=NAME=VALUE    for its client: true, false, 3, 0.5, [0,1] or text

  --cache_dir=DIR         keep compiled programs there
  --cache_max_bytes=N     evict the least recently used past this size (default 4G)
  --cache_min_compile_seconds=X, --cache_min_entry_bytes=N    do not store less than this
  --cache_log             say what the cache does
  --stats                 print its counters last, as JSON
)";

using Setter = std::function<Result<>(const std::string& value)>;

Setter Text(std::string& target) {
  return [&](const std::string& value) {
    target = value;
    return Result<>();
  };
}

Setter Repeated(std::vector<std::string>& target) {
  return [&](const std::string& value) {
    target.push_back(value);
    return Result<>();
  };
}

Setter List(std::vector<std::string>& target) {
  return [&](const std::string& value) {
    std::istringstream items(value);
    for (std::string item; std::getline(items >> std::ws, item, ',');) {
      if (!item.empty()) target.push_back(item);
    }
    return Result<>();
  };
}

Setter Real(std::optional<double>& target) {
  return [&](const std::string& value) -> Result<> {
    Scanner scanner(value);
    const std::optional<Decimal> number = scanner.TakeDecimal();
    target = number ? number->ToDouble() : std::nullopt;
    if (target && *target >= 0 && scanner.Rest().empty()) return {};
    return Error{"takes a number that is not negative, not " + value};
  };
}

template <typename Target>
Setter Whole(Target& target) {
  return [&](const std::string& value) -> Result<> {
    Scanner scanner(value);
    const std::optional<uint64_t> number = scanner.TakeInteger<uint64_t>();
    const int shift = scanner.Take("K") ? 10 : scanner.Take("M") ? 20 : scanner.Take("G") ? 30 : 0;
    if (!number || *number >> (63 - shift) || !scanner.Rest().empty()) {
      return Error{"takes a whole number, which may end in K, M or G, not " + value};
    }
    target = *number << shift;
    return {};
  };
}

PluginOption ToPluginOption(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  Scanner whole(text), real(text), list(text);
  if (const auto number = whole.TakeInteger<int64_t>(); number && whole.Rest().empty())
    return *number;
  if (const auto number = real.TakeDecimal(); number && number->ToDouble() && real.Rest().empty())
    return *number->ToDouble();
  if (!list.Take("[")) return text;
  std::vector<int64_t> numbers;
  for (std::optional<int64_t> number; (number = list.TakeInteger<int64_t>()); list.Take(","))
    numbers.push_back(*number);
  return list.Take("]") && list.Rest().empty() ? PluginOption(numbers) : PluginOption(text);
}

Setter Named(PluginOptions& target) {
  return [&](const std::string& value) -> Result<> {
    const size_t equals = value.find('=');
    if (!equals || equals == value.npos) return Error{"takes NAME=VALUE, not " + value};
    target[value.substr(0, equals)] = ToPluginOption(value.substr(equals + 1));
    return {};
  };
}

struct Flags {
  Flags(Options& o, bool takes_program)
      : switches{{"--benchmark", &o.benchmark},
                 {"--benchmark_rounds", &o.benchmark_rounds},
                 {"--help", &o.help},
                 {"--signature", &o.print_signature},
                 {"--trace", &o.trace},
                 {"-h", &o.help},
                 {"--stop_at_nan", &o.stop_at_nan}},
        setters{{"--atol", Real(o.atol)},
                {"--benchmark", Real(o.benchmark_seconds)},
                {"--dump_max_bytes", Whole(o.dump_max_bytes)},
                {"--dump_operations", List(o.dump_operations)},
                {"--dump_scopes", List(o.dump_scopes)},
                {"--dump_values", Text(o.dump_values)},
                {"--expect_dir", Text(o.expect_dir)},
                {"--fill", Text(o.fill)},
                {"--input_dir", Text(o.input_dir)},
                {"--output_dir", Text(o.output_dir)},
                {"--rtol", Real(o.rtol)},
                {"--threads", Whole(o.threads)},
                {"--trace", Text(o.trace_file)},
                {"--weights", Repeated(o.weights)}} {
    if (!takes_program) {
      setters.insert({"--method", Text(o.method)});
      return;
    }
    switches.insert({{"--allow_edited", &o.allow_edited},
                     {"--allow_xla_mismatch", &o.allow_xla_mismatch},
                     {"--cache_log", &o.cache_log},
                     {"--stats", &o.stats}});
    setters.insert({{"--cache_dir", Text(o.cache_dir)},
                    {"--cache_max_bytes", Whole(o.cache_max_bytes)},
                    {"--cache_min_compile_seconds", Real(o.cache_min_compile_seconds)},
                    {"--cache_min_entry_bytes", Whole(o.cache_min_entry_bytes)},
                    {"--custom_calls", Repeated(o.custom_call_libraries)},
                    {"--plugin", Text(o.plugin)},
                    {"--plugin_option", Named(o.plugin_options)}});
  }

  bool Has(const std::string& flag) const { return switches.count(flag) || setters.count(flag); }

  std::map<std::string, bool*> switches;
  std::map<std::string, Setter> setters;
};

Error UnknownFlag(const std::string& flag) {
  Options unused;
  return Error{Flags(unused, true).Has(flag)
                   ? flag + " is a flag of hlo_runner, which takes the library's program"
                   : "there is no flag " + flag};
}

}  // namespace

std::string Usage(const std::string& name, bool takes_program) {
  return "usage: " + name + (takes_program ? " PROGRAM" : "") + kCommonUsage +
         (takes_program ? kProgramUsage : kLibraryUsage);
}

Result<Options> ParseOptions(const std::vector<std::string>& arguments, bool takes_program) {
  Options options;
  const Flags flags(options, takes_program);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t equals = argument.find('=');
    const std::string flag = argument.substr(0, equals);
    if (const auto found = flags.switches.find(argument); found != flags.switches.end()) {
      *found->second = true;
    } else if (const auto setter = flags.setters.find(flag); setter != flags.setters.end()) {
      std::string value;
      if (equals != argument.npos) {
        value = argument.substr(equals + 1);
      } else if (i + 1 < arguments.size() && !StartsWith(arguments[i + 1], "--")) {
        value = arguments[++i];
      }
      if (value.empty()) return Error{flag + " needs a value"};
      if (const Result<> set = setter->second(value); !set.ok())
        return Error{flag + " " + set.error()};
    } else if (flags.Has(flag)) {
      return Error{flag + " takes no value"};
    } else if (StartsWith(argument, "--")) {
      return UnknownFlag(flag);
    } else if (takes_program && options.program.empty()) {
      options.program = argument;
    } else if (equals == argument.npos) {
      return Error{"expected NAME=VALUE, but got " + argument + "; quote a value that has spaces"};
    } else {
      options.assignments.push_back(argument);
    }
  }
  options.benchmark |= options.benchmark_seconds.has_value() || options.benchmark_rounds;
  if (options.benchmark_seconds > 3600) return Error{"--benchmark takes at most 3600 seconds"};
  options.trace |= !options.trace_file.empty();
  if (options.threads > 1024) return Error{"--threads takes at most 1024"};
  if (options.dump_values.empty() &&
      !(options.dump_operations.empty() && options.dump_scopes.empty())) {
    return Error{"--dump_operations and --dump_scopes filter what --dump_values=DIR writes"};
  }
  if (!options.plugin.empty() && (options.trace || options.inspects_values())) {
    return Error{
        "--trace, --dump_values and --stop_at_nan look into the built-in XLA, not a --plugin"};
  }
  if (takes_program && options.program.empty() && !options.help)
    return Error{"no PROGRAM was given"};
  return options;
}

}  // namespace rules_jax::runner
