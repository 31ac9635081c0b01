#include "cc_consumer/runner/intermediates.h"

#include <chrono>
#include <iostream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/loader/xla_backend.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/loader/xla_source.h"
#include "cc_consumer/runner/nan_watch.h"
#include "cc_consumer/runner/value_dump.h"

namespace rules_jax::runner {
namespace {

using Clock = std::chrono::steady_clock;

struct Observer {
  Result<> See(const RjValue& raw) {
    const std::optional<DType> dtype = DTypeFromName(raw.shape.dtype);
    const int64_t number = count++;
    if (!dtype) return {};
    const std::string path = raw.operation.path;
    const size_t slash = path.rfind('/');
    Intermediate value{
        number,
        raw.operation.name,
        raw.operation.opcode,
        path.substr(slash + 1),
        path.substr(0, slash == path.npos ? 0 : slash),
        raw.operation.source,
        raw.operation.library_source,
        {raw.operands, raw.operands + raw.num_operands},
        {raw.iterations, raw.iterations + raw.num_iterations},
        Tensor::View(*dtype, raw.data, {raw.shape.dims, raw.shape.dims + raw.shape.rank})};
    if (value.is_input()) {
      value.name = parameters[number].name;
      value.scope = value.primitive = "";
    }
    ShowProgress(value);
    if (dump) {
      RJ_RETURN_IF_ERROR(dump->Add(value));
    }
    return watch ? watch->Check(value) : Result<>();
  }

  void ShowProgress(const Intermediate& value) {
    if (Clock::now() - last_heard < std::chrono::seconds(10)) return;
    last_heard = Clock::now();
    std::cerr << "still running, at value " << value.number << " from "
              << (value.source.empty() ? value.name : BothLines(value.source, value.library_source))
              << "\n";
  }

  const std::vector<TensorSpec>& parameters;
  std::optional<ValueDump> dump = {};
  std::optional<NanWatch> watch = {};
  int64_t count = 0;
  Result<> outcome = {};
  Clock::time_point last_heard = Clock::now();
};

}  // namespace

Result<> InspectIntermediates(const Program& program, std::string_view content,
                              const std::vector<Tensor>& inputs, const Options& options) {
  const LoadedProgram& loaded = LoadedProgram::Of(program);
  const Artifact& artifact = loaded.artifact();
  if (artifact.is_graph())
    return Error{"a GraphDef hides its operations; build it with jax_to_hlo"};
  RJ_ASSIGN_OR_RETURN(auto parameters, loaded.Parameters({inputs.begin(), inputs.end()}));
  RJ_RETURN_IF_ERROR(loaded.ExecutableFor(parameters));  // It checks open sizes.
  RJ_ASSIGN_OR_RETURN(const auto arguments, AsArguments(parameters));
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());

  const Signature& signature =
      artifact.manifest ? artifact.manifest->signature : program.signature();
  Observer observer{signature.inputs};
  if (options.stop_at_nan) observer.watch.emplace();
  if (!options.dump_values.empty()) {
    RJ_RETURN_IF_ERROR(observer.dump.emplace(options).Begin());
  }
  const RjOnValue see = [](void* context, const RjValue* value) {
    Observer& observer = *static_cast<Observer*>(context);
    return (observer.outcome = observer.See(*value)).ok();
  };
  const Source source{artifact, WithoutByteOrderMark(content), ShapesOf(parameters)};
  std::vector<int64_t> results(signature.outputs.size(), -1);
  const Result<> ran =
      ToResult(xla->interpret(XlaSource(source, *PlatformIndex(artifact, "cpu")).get(),
                              arguments.data(), see, &observer, results.data(), results.size()));
  Result<> outcome = observer.outcome.ok() ? ran : observer.outcome;
  if (outcome.ok() && observer.watch) outcome = observer.watch->CheckResults(results);
  const Result<> indexed =
      observer.dump ? observer.dump->End(outcome.ok(), program.signature().outputs, results)
                    : Result<>();
  return outcome.ok() ? indexed : outcome;
}

}  // namespace rules_jax::runner
