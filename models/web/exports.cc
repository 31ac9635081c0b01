// The cart-pole rollout for JavaScript, which reads and writes these arrays in the module's memory.
#include "models/rollout.h"

namespace {

alignas(64) char scratch[models::Rollout::kScratchBytes];
models::Rollout::Inputs inputs;
models::Rollout::Outputs outputs;

}  // namespace

[[clang::export_name("state")]] float* State() { return inputs.state.data(); }
[[clang::export_name("forces")]] float* Forces() { return inputs.forces.data(); }
[[clang::export_name("states")]] float* States() { return outputs.out.data(); }
[[clang::export_name("steps")]] int Steps() { return inputs.forces.size(); }
[[clang::export_name("run")]] bool Run() {
  return models::Rollout(scratch).Run(inputs, outputs).ok();
}
