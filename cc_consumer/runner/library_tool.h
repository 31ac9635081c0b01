// A library's NAME_run binary. Its generated source includes this, so this includes little.
#pragma once

#include "cc_consumer/native/methods/class.h"

namespace rules_jax::runner {

struct Recorder;
struct Step {
  const char *name, *path, *source;
};
// `step` starts now, and the one before it ends.
void Mark(Recorder& recorder, const Step* step);
// For backend = "xla".
const char* TraceEmbedded(const char* hlo, size_t size, const void* const* inputs,
                          const int64_t* open_sizes, Recorder& recorder);

// A second copy of the library's function, so that the library itself has no tracing in it.
using TracedRun = const char*(const void* const* inputs, void* const* outputs, char* scratch,
                              char* weights, const RulesJaxPool* pool, Recorder& recorder);

struct ToolMethod {
  // Of the method as a caller sees it.
  const char* stamp;
  // It may be null.
  TracedRun* traced;
};

// `methods` are in the order of the class's own.
int LibraryMain(const native::Class& model, const ToolMethod* methods, int argc, char** argv);

}  // namespace rules_jax::runner
