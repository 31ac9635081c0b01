#pragma once

#include <vector>

#include "cc_consumer/formats/manifest.h"

namespace rules_jax {

// Quotes the first constraint that inputs of these shapes break. The program has assertions for
// them too, but XLA refuses an operation whose sizes are wrong before it gets to those.
Result<> CheckConstraints(const Manifest& manifest, const std::vector<Shape>& shapes);

}  // namespace rules_jax
