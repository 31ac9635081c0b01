#include "cc_consumer/native/kernels/bit_packing.h"

#include <string.h>

namespace rules_jax::native {

void Pack(void* to, const void* from, int64_t count, int bits) {
  memset(to, 0, (count * bits + 7) / 8);
  for (int64_t i = 0; i < count; ++i) {
    const int value = static_cast<const uint8_t*>(from)[i] & ((1 << bits) - 1);
    static_cast<uint8_t*>(to)[i * bits / 8] |= value << i * bits % 8;
  }
}

void Unpack(void* to, const void* from, int64_t count, int bits) {
  for (int64_t i = 0; i < count; ++i) {
    const int byte = static_cast<const uint8_t*>(from)[i * bits / 8];
    static_cast<uint8_t*>(to)[i] = byte >> i * bits % 8 & ((1 << bits) - 1);
  }
}

}  // namespace rules_jax::native
