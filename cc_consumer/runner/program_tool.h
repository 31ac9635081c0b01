#pragma once

#include "cc_consumer/runner/runner.h"

namespace rules_jax::runner {

// hlo_runner.
Tool ProgramTool();

}  // namespace rules_jax::runner
