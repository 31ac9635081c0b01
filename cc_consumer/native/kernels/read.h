#pragma once

#include <string.h>

namespace rules_jax::native {

// The value at an address of any alignment.
template <typename T>
static inline T Read(const void* data) {
  T value;
  memcpy(&value, data, sizeof value);
  return value;
}

}  // namespace rules_jax::native
