#include "cc_consumer/runner/program_trace.h"

#include "cc_consumer/internal/errors.h"
#include "cc_consumer/loader/loaded_program.h"
#include "cc_consumer/loader/xla_backend.h"
#include "cc_consumer/loader/xla_library.h"
#include "cc_consumer/native/message.h"
#include "cc_consumer/runner/intermediate.h"
#include "cc_consumer/runner/library_trace.h"

namespace rules_jax::runner {

Result<Trace> TraceProgram(const Program& program, const std::vector<Tensor>& inputs) {
  const LoadedProgram& loaded = LoadedProgram::Of(program);
  RJ_ASSIGN_OR_RETURN(auto parameters, loaded.Parameters({inputs.begin(), inputs.end()}));
  RJ_ASSIGN_OR_RETURN(const auto executable, loaded.ExecutableFor(parameters));
  RJ_ASSIGN_OR_RETURN(const auto arguments, AsArguments(parameters));
  RJ_ASSIGN_OR_RETURN(const RjXlaApi* xla, XlaLibrary());
  const RjOnKernel add = [](void* trace, const RjOperation* kernel, int64_t thread, int64_t start,
                            int64_t end) {
    const std::string source = BothLines(kernel->source, kernel->library_source);
    static_cast<Trace*>(trace)->Add({kernel->name, kernel->path, source}, thread, start, end);
  };
  Trace trace;
  // The first pass pays for setting the profiler up.
  for (int pass = 0; pass < 2; ++pass) {
    trace = {};
    RJ_RETURN_IF_ERROR(ToResult(xla->trace(static_cast<const XlaExecutable&>(*executable).get(),
                                           arguments.data(), add, &trace)));
  }
  return trace;
}

const char* TraceEmbedded(const char* hlo, size_t size, const void* const* inputs,
                          const int64_t* open_sizes, Recorder& recorder) {
  const Result<Program> program = Program::FromBytes({hlo, size});
  if (!program.ok()) return native::KeepMessage(program.error().c_str());
  std::vector<Tensor> views;
  for (const TensorSpec& spec : program->signature().inputs) {
    views.push_back(Tensor::View(spec.dtype, inputs[spec.index], spec.ShapeWith(open_sizes)));
  }
  Result<Trace> trace = TraceProgram(*program, views);
  if (!trace.ok()) return native::KeepMessage(trace.error().c_str());
  recorder.trace = *std::move(trace);
  return nullptr;
}

}  // namespace rules_jax::runner
