#pragma once

#include <stdint.h>

namespace rules_jax::native {

// Between a byte for each element and XLA's packing of those under 8 bits.
void Pack(void* to, const void* from, int64_t count, int bits);
void Unpack(void* to, const void* from, int64_t count, int bits);

}  // namespace rules_jax::native
