#include <string.h>

#include "cc_consumer/native/kernels/convolution.h"

namespace rules_jax::native {

void CountNonzero(const void* floats, int64_t size, void* result) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) count += static_cast<const float*>(floats)[i] != 0;
  memcpy(result, &count, sizeof count);
}

}  // namespace rules_jax::native
