// `replay DIRECTORY WEIGHTS` saves the inputs of calls as a program that met a bad value would.
#include <cstdio>
#include <string>
#include <vector>

#include "tests/classes/native_loaded.h"
#include "tests/classes/single.h"

int main(int, char** argv) {
  using native_loaded::Controller;
  const std::string directory = argv[1];
  const auto show = [](const rules_jax::Status& status) { std::puts(status.error()); };
  Controller controller(*Controller::Weights::Load({argv[2]}));
  Controller::State state;
  std::vector<float> obs = {0.5, -1, 0.25, 2}, action(2);
  if (!controller.Reset(7, state).ok()) return 1;
  show(Controller::SaveStepInputs((directory + "/step").c_str(), state, obs));
  if (!controller.Step(state, obs, state, action).ok()) return 1;
  std::printf("%.9g %.9g\n", action[0], action[1]);

  obs[2] = 1e30f;
  show(Controller::SaveStepInputs((directory + "/overflow").c_str(), state, obs));
  show(Controller::SaveStepInputs((directory + "/short").c_str(), state, {1, 2}));
  show(Controller::SaveRootInputs("/dev/null/inputs", 1));
  show(Single::SaveInputs((directory + "/single").c_str(), {1, 2, 3, 4, 5, 6}, {1e38f}));
}
