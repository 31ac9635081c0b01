#include "cc_consumer/native/arch/arch.h"

#ifdef RJ_ARCH_X86

#include <cpuid.h>
#include <string.h>

namespace rules_jax::native {
namespace {

struct Registers {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

Registers Query(unsigned leaf) {
  Registers r;
  __get_cpuid_count(leaf, 0, &r.a, &r.b, &r.c, &r.d);
  return r;
}

bool HasAll(unsigned value, unsigned wanted) { return (value & wanted) == wanted; }

// The registers that the operating system saves.
unsigned SavedState() {
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

const char* x86_processor::CheckCpu(const char* cpu) {
  const bool needs_v4 = !strcmp(cpu, "x86-64-v4"), needs_v3 = needs_v4 || !strcmp(cpu, "x86-64-v3");
  if (!needs_v3 && strcmp(cpu, "x86-64-v2")) return "the library's `cpu` is not a level of x86-64";
  const unsigned basic = Query(1).c, extended = Query(7).b;
  if (!HasAll(basic, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT)) {
    return "this CPU lacks x86-64-v2 (SSE 4.2), the least that a native library needs";
  }
  const bool has_v3 = HasAll(basic, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) &&
                      HasAll(extended, bit_AVX2 | bit_BMI | bit_BMI2) &&
                      HasAll(Query(0x80000001).c, bit_LZCNT) && HasAll(SavedState(), 0x6);
  if (needs_v3 && !has_v3) {
    return "this CPU lacks x86-64-v3 (AVX2); build the library with cpu = \"x86-64-v2\"";
  }
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  if (needs_v4 && !(HasAll(extended, avx512) && HasAll(SavedState(), 0xe6))) {
    return "this CPU lacks x86-64-v4 (AVX-512); build the library with cpu = \"x86-64-v3\"";
  }
  return nullptr;
}

bool x86_processor::HasVnni() { return HasAll(Query(7).c, bit_AVX512VNNI); }

}  // namespace rules_jax::native

#endif  // RJ_ARCH_X86
