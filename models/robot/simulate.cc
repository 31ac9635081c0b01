// simulate POLICY.safetensors: drops the robot on the floor, and lets the policy move its joints.
#include <cstdio>

#include "models/robot/hopper.h"

int main(int argc, char** argv) {
  using robot::Hopper;
  const auto weights = Hopper::Weights::Load({argc > 1 ? argv[1] : ""});
  if (!weights.ok()) {
    std::fprintf(stderr, "%s\n", weights.error().c_str());
    return 1;
  }
  Hopper hopper(*weights);
  Hopper::Data data;
  float action[3];
  int steps_on_floor = 0;

  rules_jax::Status status = hopper.Reset(data);
  for (int step = 1; step <= 1000 && status.ok(); ++step) {
    status = hopper.Act(data, action);
    if (status.ok()) status = hopper.Step(data, action, data);
    const float support = data.qfrc_constraint[1];
    steps_on_floor += support > 0;
    if (step % 100 == 0) {
      std::printf("%.1f s: torso at %.3f m, the floor pushes with %4.0f N\n", +data.time,
                  data.xpos(1, 2), support);
    }
  }
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.error());
  return status.ok() && steps_on_floor > 500 && data.xpos(1, 2) > 0 ? 0 : 1;
}
