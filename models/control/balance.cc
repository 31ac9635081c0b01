// Balances a pole on a cart at 1 kHz. Each tick differentiates through a rollout of the dynamics.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>

#include "models/control/controller.h"
#include "models/control/plant.h"

int main() {
  using Clock = std::chrono::steady_clock;
  cartpole::Controller controller;
  cartpole::Plant plant;  // Stands in for the hardware.
  rules_jax::Array<float, 4> state = {0, 0.2f, 0, 0}, next;
  rules_jax::Array<float, 25> plan = {};
  rules_jax::Array<float> force;

  auto deadline = Clock::now();
  for (int tick = 0; tick <= 5000; ++tick) {
    const auto start = Clock::now();
    // The plan is donated, so it is updated in place.
    rules_jax::Status status = controller.Run(state, plan, force, plan);
    const std::chrono::duration<double, std::micro> took = Clock::now() - start;
    if (status.ok()) status = plant.Run(state, force, next);
    if (!status.ok()) {
      std::fprintf(stderr, "%s\n", status.error());
      return 1;
    }
    if (tick % 500 == 0) {
      std::printf("%.1f s: angle %6.3f rad, cart %6.3f m, force %7.2f N, in %.0f us\n", tick / 1e3,
                  state[1], state[0], force[0], took.count());
    }
    state = next;
    std::this_thread::sleep_until(deadline += std::chrono::milliseconds(1));
  }
  return std::abs(state[1]) < 0.02 ? 0 : 1;
}
