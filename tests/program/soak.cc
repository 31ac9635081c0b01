// Serves for a long time, and prints how the resident memory grows.
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "tests/program/serving.h"

namespace rules_jax::serving {
namespace {

constexpr int kCalls = 1000000, kLoads = 1000, kRounds = 10;

double ResidentMegabytes() {
  double pages;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1e6;
}

void Soak(const ProgramOptions& options) {
  const Program program = Load("accumulate_stablehlo.mlirbc", options);
  ProgramOptions uncached = options;
  uncached.cache = nullptr;
  std::cout << (options.plugin.empty() ? "XLA" : "plugin") << ", resident MB after each tenth:";
  for (int round = 0; round < kRounds; ++round) {
    Accumulate(program, kCalls / kRounds / kThreads);
    LoadFromThreads(round % 2 ? options : uncached, kLoads / kRounds / kThreads * kThreads);
    std::cout << " " << static_cast<int>(ResidentMegabytes()) << std::flush;
  }
  std::cout << "\n";
}

TEST_F(Serving, SoakXla) { Soak(built_in_); }
TEST_F(Serving, SoakThePlugin) { Soak(plugin_); }

}  // namespace
}  // namespace rules_jax::serving
