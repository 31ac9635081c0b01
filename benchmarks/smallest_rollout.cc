// The least that a user can write around a library: its size and start-up are measured.
#include <cstdio>

#include "models/rollout.h"

int main() {
  models::Rollout::Inputs inputs = {{0, 0.1f, 0, 0}, {1}};
  models::Rollout::Outputs outputs;
  if (!models::Rollout().Run(inputs, outputs).ok()) return 1;
  std::printf("%g\n", outputs.out(99, 1));
}
