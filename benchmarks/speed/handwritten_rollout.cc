// The rollout of models/cartpole.py, written by hand, behind the same command line as a library.
#include <array>
#include <cmath>

#include "benchmarks/speed/by_hand.h"

namespace {

using State = std::array<float, 4>;

constexpr float kPoleMass = 0.1f, kMass = 1.1f, kHalfLength = 0.5f, kGravity = 9.81f, kStep = 0.01f;

State Derivative(const State& s, float force) {
  const float sin = std::sin(s[1]), cos = std::cos(s[1]);
  const float push = (force + kPoleMass * kHalfLength * s[3] * s[3] * sin) * (1 / kMass);
  const float angular =
      (kGravity * sin - cos * push) / (kHalfLength * (4.0f / 3 - kPoleMass / kMass * cos * cos));
  return {s[2], s[3], push - kPoleMass * kHalfLength / kMass * angular * cos, angular};
}

State Add(State s, float scale, const State& d) {
  for (int i = 0; i < 4; ++i) s[i] += scale * d[i];
  return s;
}

}  // namespace

const char* ByHand(const void* const* inputs, void* const* outputs, void*, const RulesJaxPool*) {
  State state = *static_cast<const State*>(inputs[0]);
  for (int i = 0; i < 100; ++i) {
    const float force = static_cast<const float*>(inputs[1])[i];
    const State k1 = Derivative(state, force), k2 = Derivative(Add(state, kStep / 2, k1), force);
    const State k3 = Derivative(Add(state, kStep / 2, k2), force);
    const State k4 = Derivative(Add(state, kStep, k3), force);
    state = Add(state, kStep / 6, Add(Add(Add(k1, 2, k2), 2, k3), 1, k4));
    static_cast<State*>(outputs[0])[i] = state;
  }
  return nullptr;
}

#include "models/rollout_run.cc"
