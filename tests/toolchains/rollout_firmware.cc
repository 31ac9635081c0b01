// rollout_firmware STATE FORCES OUTPUT: the cart-pole rollout alone, on files of raw floats.
#include "bazel/emulator/mps2_an386/semihosting.h"
#include "models/rollout.h"

alignas(64) static char scratch[models::Rollout::kScratchBytes];
static models::Rollout::Inputs inputs;
static models::Rollout::Outputs outputs;

int main(int argc, char** argv) {
  const bool ok = argc == 4 &&
                  semihosting::ReadFile(argv[1], inputs.state.data(), 4 * sizeof(float)) &&
                  semihosting::ReadFile(argv[2], inputs.forces.data(), 100 * sizeof(float)) &&
                  models::Rollout(scratch).Run(inputs, outputs).ok() &&
                  semihosting::WriteFile(argv[3], outputs.out.data(), 400 * sizeof(float));
  return ok ? 0 : 1;
}
