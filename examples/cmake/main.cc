#include <cstdio>
#include <vector>

#include "controller.h"

int main() {
  robot::Controller controller;
  std::vector<float> state(4), obs = {0.25, 0.5, 1};
  float action = 0;
  for (int step = 0; step < 2; ++step) {
    const rules_jax::Status status = controller.Step(state, obs, state, action);
    if (!status.ok()) return std::fprintf(stderr, "%s\n", status.error()), 1;
  }
  std::printf("%.4f\n", action);
}
