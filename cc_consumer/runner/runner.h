#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace rules_jax::runner {

// Does what `hlo_runner ARGUMENTS...` does, and returns its exit status.
int Main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& error);

}  // namespace rules_jax::runner
