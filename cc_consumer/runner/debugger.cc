#include "cc_consumer/runner/debugger.h"

#include <cstdio>

#include "cc_consumer/formats/json.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/internal/tensor_memory.h"
#include "cc_consumer/runner/observer.h"
#include "cc_consumer/runner/process.h"

namespace rules_jax::runner {
namespace {

constexpr char kEnded[] = "the debugger has ended early";

std::vector<int64_t> Integers(const Json& list) {
  std::vector<int64_t> integers;
  for (const Json& each : list.items) integers.push_back(each.integer.value_or(-1));
  return integers;
}

Result<Json> ReadLine(FILE* debugger) {
  std::string line;
  for (int c; (c = std::fgetc(debugger)) != '\n'; line += static_cast<char>(c)) {
    if (c == EOF) return Error{kEnded};
  }
  return Json::Parse(line);
}

// Returns the last line, which has the results.
Result<Json> ReadValues(FILE* debugger, Observer& observer) {
  for (int64_t number = 0;; ++number) {
    RJ_ASSIGN_OR_RETURN(const Json line, ReadLine(debugger));
    const std::optional<DType> dtype = DTypeFromName(line["dtype"].string);
    if (!dtype) return line;
    RJ_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(*dtype, Integers(line["shape"])));
    const size_t size = tensor.byte_size();
    if (size && std::fread(tensor.mutable_bytes(), 1, size, debugger) != size) return Error{kEnded};
    RJ_RETURN_IF_ERROR(
        observer.See({number, line["name"].string, line["opcode"].string, line["source"].string,
                      line["library_source"].string, Integers(line["operands"]),
                      Integers(line["iterations"]), tensor},
                     line["path"].string));
  }
}

}  // namespace

Result<> InspectInDebugger(const std::string& method, const NamedValues& inputs,
                           const std::vector<TensorSpec>& outputs, const Options& options) {
  const Result<Sibling> debugger = StartSibling(".debugger", method);
  if (!debugger.ok()) {
    return Error{debugger.error() +
                 ". --stop_at_nan and --dump_values need that file and the binary's .runfiles, "
                 "which Bazel builds for x86-64 Linux"};
  }
  for (const auto& [name, value] : inputs) {
    const std::string size = std::to_string(value.byte_size());
    debugger->Send("{\"name\": " + JsonQuote(name) + ", \"bytes\": " + size +
                   ", \"shape\": " + ShapeString(value.shape()) + "}\n");
    debugger->Send({static_cast<const char*>(value.bytes()), value.byte_size()});
  }
  debugger->Send("\n");
  Observer observer(options);
  RJ_RETURN_IF_ERROR(observer.Begin());
  const Result<Json> last = ReadValues(debugger->output.get(), observer);
  if (!last.ok()) return observer.End(Error{last.error()}, outputs, {});
  std::vector<int64_t> results;
  for (const TensorSpec& spec : outputs)
    results.push_back((*last)["results"][spec.name].integer.value_or(-1));
  return observer.End({}, outputs, results);
}

}  // namespace rules_jax::runner
