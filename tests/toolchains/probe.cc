// probe INPUT OUTPUT STATUS: uses what programs need of a toolchain and an emulator.
// It reads numbers from INPUT, writes their square roots to OUTPUT, and exits with STATUS.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "tests/toolchains/probe_library.h"

int main(int argc, char** argv) {
  if (argc != 4) return 64;
  std::ifstream input(argv[1]);
  std::vector<float> numbers;
  for (float number; input >> number;) numbers.push_back(number);

  std::FILE* output = std::fopen(argv[2], "w");
  if (output == nullptr) return 73;
  for (float number : numbers) std::fprintf(output, "%.9g\n", std::sqrt(number));
  std::fclose(output);

  std::printf("%s numbers, registered %d\n", std::to_string(numbers.size()).c_str(), Registered());
  std::fprintf(stderr, "pointers have %d bytes\n", static_cast<int>(sizeof(void*)));
  return std::atoi(argv[3]);
}
