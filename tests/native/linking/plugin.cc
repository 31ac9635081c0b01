// A shared library that holds a jax_cc_library with threads and external weights.
#include <algorithm>
#include <memory>

#include "tests/native/linking/layer.h"

// Null for success. `result` is the last output for inputs that are all `x`.
extern "C" const char* Compute(const char* checkpoint, float x, float* result) {
  const auto weights = std::make_unique<Layer::Weights>();
  const auto inputs = std::make_unique<Layer::Inputs>();
  const auto outputs = std::make_unique<Layer::Outputs>();
  std::fill(inputs->x.begin(), inputs->x.end(), x);
  rules_jax::Status status = weights->Load({checkpoint});
  if (status.ok()) status = Layer(weights.get()).Run(*inputs, *outputs);
  *result = outputs->out(255, 255);
  return status.ok() ? nullptr : status.error();
}
