#pragma once

#include "cc_consumer/native/methods/class.h"

namespace rules_jax::native {

// The caller's memory: a buffer for each leaf of a method, or for each of its C++ parameters.
struct Buffers {
  const RulesJaxBuffer *inputs, *outputs;
  bool are_leaves;
};

// Checks the buffers and runs the method. It stages in the scratch memory each array that the
// kernels cannot use where it is. Returns a message, or null for success.
const char* Invoke(const Method& method, const Buffers& buffers, void* scratch, char* weights,
                   const RulesJaxPool* pool);

// The same with the context of a class, which it checks too.
const char* CallMethod(const Class& model, const Method& method, const RulesJaxContext* context,
                       const Buffers& buffers);

}  // namespace rules_jax::native
