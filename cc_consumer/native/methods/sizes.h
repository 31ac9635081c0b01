// What the arrays of a method with symbolic dimensions are in one call.
#pragma once

#include "cc_consumer/native/methods/class.h"

namespace rules_jax::native {

// Writes the inputs and then the outputs to `arrays`, which point into `shapes`. `sizes` is the
// first input. Returns a message, or null for success.
const char* ArraysAtSizes(const RulesJaxMethodInfo& method, const RulesJaxBuffer& sizes,
                          int64_t* shapes, RulesJaxArrayInfo* arrays);

}  // namespace rules_jax::native
