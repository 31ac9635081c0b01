// Apart from weights.h, which generated sources include, because this is slower to compile.
#pragma once

#include "cc_consumer/formats/weights.h"

namespace rules_jax::native {

// Gives `take` the value of each input of the stamp, which a weights file must supply.
Result<> ReadWeights(const char* stamp, const char* const* files, size_t num_files,
                     const WeightTaker& take);

}  // namespace rules_jax::native
