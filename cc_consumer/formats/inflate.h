// DEFLATE (RFC 1951), for compressed .npz files.
#pragma once

#include <cstddef>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

// Fails unless the raw stream gives exactly `size` bytes.
[[gnu::visibility("default")]] Result<> Inflate(std::string_view compressed, char* destination,
                                                size_t size);

}  // namespace rules_jax
