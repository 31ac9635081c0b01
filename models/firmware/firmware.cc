// Balances a pole on a cart from a Cortex-M4, with no operating system and no heap.
#include <charconv>
#include <cmath>

#include "bazel/emulator/mps2_an386/semihosting.h"
#include "models/control/controller.h"
#include "models/control/plant.h"

namespace {

alignas(64) char controller_scratch[cartpole::Controller::kScratchBytes];
alignas(64) char plant_scratch[cartpole::Plant::kScratchBytes];

// newlib's printf needs a heap, and more flash than the controller does.
void Print(long value, const char* then) {
  char digits[12] = {};
  std::to_chars(digits, digits + sizeof digits - 1, value);
  semihosting::Print(digits);
  semihosting::Print(then);
}

}  // namespace

int main() {
  cartpole::Controller controller(controller_scratch);
  cartpole::Plant plant(plant_scratch);  // Stands in for the hardware.
  rules_jax::Array<float, 4> state = {0, 0.2f, 0, 0}, next;
  rules_jax::Array<float, 25> plan = {};
  rules_jax::Array<float> force;

  for (int tick = 0; tick <= 3000; ++tick) {
    rules_jax::Status status = controller.Run(state, plan, force, plan);
    if (status.ok()) status = plant.Run(state, force, next);
    if (!status.ok()) {
      semihosting::PrintError(status.error());
      return 1;
    }
    if (tick % 250 == 0) {
      Print(tick, " ms: angle ");
      Print(std::lround(state[1] * 1e6f), " urad, cart ");
      Print(std::lround(state[0] * 1e6f), " um, force ");
      Print(std::lround(force[0] * 1e6f), " uN\n");
    }
    state = next;
  }
  return std::abs(state[1]) < 0.05f ? 0 : 1;
}
