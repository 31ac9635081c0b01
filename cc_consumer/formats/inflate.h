// DEFLATE (RFC 1951), for compressed .npz files. Users' toolchains and other targets have no zlib.
#pragma once

#include <cstddef>
#include <string_view>

#include "cc_consumer/result.h"

namespace rules_jax {

// Fails unless the raw stream gives exactly `size` bytes. It accepts the streams that zlib does,
// and likewise ignores whatever follows the last block.
Result<> Inflate(std::string_view compressed, char* destination, size_t size);

}  // namespace rules_jax
