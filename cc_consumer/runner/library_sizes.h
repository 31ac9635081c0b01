// Reads the symbolic dimensions of a library's method from the shapes of its inputs.
#pragma once

#include <vector>

#include "cc_consumer/native/c_interface.h"
#include "cc_consumer/signature.h"

namespace rules_jax::runner {

struct Sized {
  Tensor sizes;
  // Of each of the method's inputs, and then of each output.
  std::vector<size_t> bytes;
  std::vector<Shape> results;
};

// `signature` and `inputs` lack the sizes, which are the method's first input.
Result<Sized> AtSizesOf(const RulesJaxMethodInfo& method, const Signature& signature,
                        const std::vector<Tensor>& inputs);

}  // namespace rules_jax::runner
