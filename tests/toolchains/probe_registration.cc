#include "tests/toolchains/probe_library.h"

[[maybe_unused]] static const int registration = Registered() = 7;
