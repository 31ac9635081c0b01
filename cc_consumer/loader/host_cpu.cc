#include "cc_consumer/loader/host_cpu.h"

#include <cpuid.h>
#include <sched.h>

#include <sstream>
#include <utility>

namespace rules_jax {

std::string DescribeHostCpu() {
  std::ostringstream text;
  constexpr std::pair<unsigned, unsigned> kLeaves[] = {
      {0, 0},    {1, 0},    {7, 0},    {7, 1},    {0xd, 1},
      {0x14, 0}, {0x19, 0}, {0x1e, 1}, {0x24, 0}, {0x80000001, 0}};
  bool has_saved_state = false;
  for (const auto& [leaf, subleaf] : kLeaves) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d);
    if (leaf == 1) {
      b = 0;  // It says which core this is.
      has_saved_state = c & bit_OSXSAVE;
    }
    text << std::hex << a << ' ' << b << ' ' << c << ' ' << d << ", ";
  }
  // A feature counts only if the operating system saves its registers.
  unsigned saved = 0, high;
  if (has_saved_state) __asm__("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
  cpu_set_t cores;
  text << saved << ", " << std::dec
       << (sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores));
  return text.str();
}

}  // namespace rules_jax
