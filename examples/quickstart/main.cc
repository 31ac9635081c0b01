#include <iostream>

#include "cc_consumer/program.h"

int main() {
  using rules_jax::Tensor;
  const auto step = rules_jax::Program::FromRunfile("step.pb");
  if (!step.ok()) {
    std::cerr << step.error() << "\n";
    return 1;
  }
  const float position[] = {1, 2}, velocity[] = {3, 4};
  const auto next = step->Run({Tensor::View(position, {2}), Tensor::View(velocity, {2})});
  std::cout << (next.ok() ? (*next)[0].ToString() : next.error()) << "\n";
  return next.ok() ? 0 : 1;
}
