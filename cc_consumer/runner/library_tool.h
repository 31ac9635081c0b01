#pragma once

#include "cc_consumer/native/library.h"

namespace rules_jax::runner {

// The whole of a library's NAME_run binary.
int LibraryMain(const native::Library& library, int argc, char** argv);

}  // namespace rules_jax::runner
