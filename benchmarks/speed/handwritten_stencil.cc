// The stencil of simulation.py, written by hand.
#include "benchmarks/speed/by_hand.h"

namespace {

constexpr int kSize = 256, kTimeSteps = 50;

float Next(float u, float around) { return u + 0.1f * (around - 4 * u) + 0.01f * (u - u * u * u); }

void Advance(const float* __restrict from, float* __restrict to) {
  constexpr int kLast = kSize - 1;
  for (int i = 0; i < kSize; ++i) {
    const float* row = from + i * kSize;
    const float* above = from + (i + kLast) % kSize * kSize;
    const float* below = from + (i + 1) % kSize * kSize;
    const auto update = [&](int j, int left, int right) {
      to[i * kSize + j] = Next(row[j], above[j] + below[j] + row[left] + row[right]);
    };
    update(0, kLast, 1);
    for (int j = 1; j < kLast; ++j) update(j, j - 1, j + 1);
    update(kLast, kLast - 1, 0);
  }
}

}  // namespace

const char* ByHand(const void* const* inputs, void* const* outputs, void*, const RulesJaxPool*) {
  alignas(64) static float other[kSize * kSize];
  float* field = static_cast<float*>(outputs[0]);
  for (int step = 0; step < kTimeSteps; step += 2) {
    Advance(step ? field : static_cast<const float*>(inputs[0]), other);
    Advance(other, field);
  }
  return nullptr;
}

#include "benchmarks/speed/stencil_run.cc"
