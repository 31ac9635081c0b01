// Runs fn(x, y, z) = dot(x, y) / z from models/prog.py.
#include <iostream>
#include <vector>

#include "cc_consumer/program.h"

int main() {
  using rules_jax::Tensor;

  const auto program = rules_jax::Program::FromRunfile("rules_jax/models/fn_hlo.pb");
  if (!program.ok()) {
    std::cerr << program.error() << "\n";
    return 1;
  }
  std::cout << "fn" << program->signature().ToString() << "\n";

  std::vector<float> x(8 * 128), y(128 * 32);
  for (size_t i = 0; i < x.size(); ++i) x[i] = 1 + i % 7;
  for (size_t i = 0; i < y.size(); ++i) y[i] = 1 + i % 5;

  const auto outputs = program->RunNamed({
      {"x", Tensor::View(x.data(), {8, 128})},
      {"y", Tensor::View(y.data(), {128, 32})},
  });
  if (!outputs.ok()) {
    std::cerr << outputs.error() << "\n";
    return 1;
  }
  const float* out = outputs->at("out").data<float>();
  std::cout << "out[0, :4] = " << out[0] << " " << out[1] << " " << out[2] << " " << out[3] << "\n";
}
