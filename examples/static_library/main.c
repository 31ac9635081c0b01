// Calls the cart-pole rollout through its C entry point.
#include <stdio.h>

#include "rollout.h"

int main(void) {
  static _Alignas(64) float state[4] = {0, 0.1f, 0, 0};
  static _Alignas(64) float forces[100];
  static _Alignas(64) float states[100][4];
  static _Alignas(64) char scratch[models_Rollout_SCRATCH_BYTES + 1];
  for (int i = 0; i < 100; ++i) forces[i] = 1;

  const void* inputs[] = {state, forces};
  void* outputs[] = {states};
  const char* error = models_Rollout_run(inputs, outputs, scratch);
  if (error) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  printf("%.7g %.7g %.7g %.7g\n", states[99][0], states[99][1], states[99][2], states[99][3]);
  return 0;
}
