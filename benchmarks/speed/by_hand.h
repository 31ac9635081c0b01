// Puts a function that is written by hand behind the command line of a library.
//
// Define `ByHand`, and then include the library's own `main`, which describes the arrays.
#pragma once

#include "cc_consumer/runner/library_tool.h"

const char* ByHand(const void* const* inputs, void* const* outputs, void*, const RulesJaxPool*);

inline int MainByHand(rules_jax::native::Class model, const rules_jax::runner::ToolMethod* methods,
                      int argc, char** argv) {
  model.run = ByHand;
  return rules_jax::runner::LibraryMain(model, methods, argc, argv);
}

#define LibraryMain MainByHand
