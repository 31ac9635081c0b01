// A class with loaded weights, on any target. It exits with 0 if its results are right.
#include <cmath>
#include <cstring>

#include "tests/classes/native_loaded.h"

namespace {

using native_loaded::Controller;

Controller::Params params;
Controller::StepBatchState batch;
char scratch[Controller::kScratchBytes];

Controller::Weights Weights() {
#ifdef __ARM_ARCH_7EM__
  static Controller::WeightsMemory memory;
  return Controller::Weights::From(params, memory);
#else
  return *Controller::Weights::From(params);
#endif
}

}  // namespace

int main() {
  params.encoder(1, 3) = params.recurrent(3, 90) = 1;
  params.head.w(90, 1) = 2;
  Controller controller(Weights(), scratch);
  Controller::State state = {};
  float obs[8][4] = {{0, 0.5f}}, action[2], actions[8][2];
  for (int step = 0; step < 3; ++step) {
    if (!controller.Step(state, obs[0], state, action).ok()) return 1;
    if (!controller.StepBatch(batch, obs, batch, actions).ok()) return 2;
  }
  const float wanted = 2 * std::tanh(std::tanh(0.5f));
  if (std::abs(action[1] - wanted) > 1e-6f || std::abs(actions[0][1] - wanted) > 1e-6f) return 3;
  if (!std::strstr(controller.Root(-2.5, action[0]).error(), "-2.5 is negative")) return 5;
  const rules_jax::Status status = controller.Step(state, action, state, action);
  return std::strcmp(status.error(), "Step: \"obs\" has 2 elements, but f32[4] has 4") ? 4 : 0;
}
