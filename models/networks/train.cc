// Trains the network of training.py with no Python: each step's results are the next one's inputs.
#include <iostream>

#include "cc_consumer/program.h"

int main() {
  using rules_jax::Program;
  const auto initial = Program::FromRunfile("models/networks/initial_state.pb");
  const auto step = Program::FromRunfile("models/networks/step.pb");
  if (!initial.ok() || !step.ok()) {
    std::cerr << initial.error() << step.error() << "\n";
    return 1;
  }
  const size_t loss = *step->signature().FindOutput("out.loss");

  auto state = initial->Run({});
  for (int i = 1; i <= 500 && state.ok(); ++i) {
    // Moving the state in lets the program update it in place.
    state = step->Run(*std::move(state));
    if (state.ok() && (i == 1 || i == 20 || i % 100 == 0)) {
      std::cout << "step " << i << ": loss " << (*state)[loss].ToString() << "\n";
    }
  }
  if (!state.ok()) std::cerr << state.error() << "\n";
  return state.ok() ? 0 : 1;
}
