#pragma once

#include <stddef.h>

namespace rules_jax::native {

// Fills `weights`, one buffer for each input of the stamp that a weights file supplies. Returns a
// message, or null for success.
const char* LoadWeights(const char* stamp, const char* const* files, size_t num_files,
                        void* const* weights);

}  // namespace rules_jax::native
