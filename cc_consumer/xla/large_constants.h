// Lets the methods of a class with backend = "xla" share the constants that they have in common.
// A constant's number is its position among those of its program that are listed here.
#pragma once

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "cc_consumer/xla/c_api.h"

namespace rules_jax::xla_library {

// Writes a line `DTYPE BYTES DIMS...` for each into constants.txt, and their values into
// constants.bin.
absl::Status ListLargeConstants(const RjSource& source, const char* directory);

// Writes the program with another stamp, and with those constants as its last parameters.
absl::Status ConstantsToParameters(const RjSource& source, absl::Span<const int64_t> numbers,
                                   const char* stamp, const char* path);

}  // namespace rules_jax::xla_library
