// The sampling-based control of simulation.py, written by hand, with JAX's random numbers.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "benchmarks/speed/by_hand.h"

namespace {

constexpr int kPlans = 1024, kTimeSteps = 30, kLength = 2 * kTimeSteps;

// Threefry-2x32, of a key and a counter whose first words are zero.
float Uniform(uint32_t seed, uint32_t counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const uint32_t keys[] = {0, seed, seed ^ 0x1BD11BDA};
  uint32_t a = 0, b = counter + seed;
#pragma GCC unroll 5
  for (int round = 0; round < 5; ++round) {
#pragma GCC unroll 4
    for (const int by : kRotations[round % 2]) {
      a += b;
      b = (b << by | b >> (32 - by)) ^ a;
    }
    a += keys[(round + 1) % 3];
    b += keys[(round + 2) % 3] + round + 1;
  }
  return static_cast<int32_t>((a ^ b) >> 9) * 0x1p-22f + (0x1p-24f - 1);
}

// By the two polynomials of Giles, "Approximating the erfinv function".
float Normal(float uniform) {
  constexpr float kMiddle[] = {2.81022636e-08f,  3.43273939e-07f, -3.5233877e-06f,
                               -4.39150654e-06f, 0.00021858087f,  -0.00125372503f,
                               -0.00417768164f,  0.246640727f,    1.50140941f};
  constexpr float kTail[] = {-0.000200214257f, 0.000100950558f, 0.00134934322f,
                             -0.00367342844f,  0.00573950773f,  -0.0076224613f,
                             0.00943887047f,   1.00167406f,     2.83297682f};
  const float w = -std::log((1 - uniform) * (1 + uniform)), t = w < 5 ? w - 2.5f : std::sqrt(w) - 3;
  float sum = 0;
  for (const float coefficient : w < 5 ? kMiddle : kTail) sum = sum * t + coefficient;
  return std::sqrt(2.0f) * sum * uniform;
}

float TotalCost(const float* state, const float* actions) {
  float x = state[0], y = state[1], heading = state[2], speed = state[3], cost = 0;
  for (const float* action = actions; action < actions + kLength; action += 2) {
    x += 0.1f * speed * std::cos(heading);
    y += 0.1f * speed * std::sin(heading);
    heading += 0.04f * speed * std::tan(0.5f * std::tanh(action[1]));
    speed += 0.1f * action[0];
    cost += std::log1p((x - 5) * (x - 5) + (y - 2) * (y - 2)) +
            0.01f * (action[0] * action[0] + action[1] * action[1]);
  }
  return cost;
}

}  // namespace

const char* ByHand(const void* const* inputs, void* const* outputs, void*, const RulesJaxPool*) {
  static float plans[kPlans][kLength], costs[kPlans];
  const float* plan = static_cast<const float*>(inputs[1]);
  const uint32_t seed = *static_cast<const uint32_t*>(inputs[2]);
  for (int n = 0; n < kPlans; ++n) {
    for (int i = 0; i < kLength; ++i) plans[n][i] = Uniform(seed, n * kLength + i);
    for (int i = 0; i < kLength; ++i) plans[n][i] = plan[i] + 0.5f * Normal(plans[n][i]);
    costs[n] = TotalCost(static_cast<const float*>(inputs[0]), plans[n]);
  }
  float* average = static_cast<float*>(outputs[0]);
  float total = 0;
  const float least = *std::min_element(costs, costs + kPlans);
  std::fill_n(average, kLength, 0);
  for (int n = 0; n < kPlans; ++n) {
    const float weight = std::exp(least - costs[n]);
    total += weight;
    for (int i = 0; i < kLength; ++i) average[i] += weight * plans[n][i];
  }
  for (int i = 0; i < kLength; ++i) average[i] /= total;
  return nullptr;
}

#include "benchmarks/speed/sampling_control_run.cc"
