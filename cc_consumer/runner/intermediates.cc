#include "cc_consumer/runner/intermediates.h"

#include "cc_consumer/formats/file.h"
#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/loader/xla_backend.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/loader/xla_source.h"
#include "cc_consumer/runner/observer.h"

namespace rules_jax::runner {
namespace {

struct Listener {
  Result<> See(const RjValue& raw) {
    const std::optional<DType> dtype = DTypeFromName(raw.shape.dtype);
    const int64_t number = count++;
    if (!dtype) return {};
    Intermediate value{
        number,
        raw.operation.name,
        raw.operation.opcode,
        raw.operation.source,
        raw.operation.library_source,
        {raw.operands, raw.operands + raw.num_operands},
        {raw.iterations, raw.iterations + raw.num_iterations},
        Tensor::View(*dtype, raw.data, {raw.shape.dims, raw.shape.dims + raw.shape.rank})};
    if (value.is_input()) value.name = parameters[number].name;
    return observer.See(std::move(value), raw.operation.path);
  }

  const std::vector<TensorSpec>& parameters;
  Observer observer;
  int64_t count = 0;
  Result<> outcome = {};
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
  Listener listener{signature.inputs, Observer(options)};
  RJ_RETURN_IF_ERROR(listener.observer.Begin());
  const RjOnValue see = [](void* context, const RjValue* value) {
    Listener& listener = *static_cast<Listener*>(context);
    return (listener.outcome = listener.See(*value)).ok();
  };
  const Source source{artifact, WithoutByteOrderMark(content), ShapesOf(parameters)};
  std::vector<int64_t> results(signature.outputs.size(), -1);
  const Result<> ran =
      ToResult(xla->interpret(XlaSource(source, *PlatformIndex(artifact, "cpu")).get(),
                              arguments.data(), see, &listener, results.data(), results.size()));
  return listener.observer.End(listener.outcome.ok() ? ran : listener.outcome,
                               program.signature().outputs, results);
}

}  // namespace rules_jax::runner
