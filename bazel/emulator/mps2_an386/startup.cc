// From reset to main, and from a fault to an error message.

#include <cstdint>
#include <cstring>

#include "bazel/emulator/mps2_an386/semihosting.h"

using Function = void (*)();

extern "C" {
// memory.ld defines these.
extern char __data_start[], __data_end[], __data_in_flash[], __bss_start[], __bss_end[];
extern char __stack_top[];
extern Function __init_array_start[], __init_array_end[];

// C++ may not call main by its name.
int Main(int argc, char** argv) asm("main");

void* __dso_handle = nullptr;

// c_library.cc replaces this, to flush stdio and run destructors.
[[noreturn]] __attribute__((weak)) void ExitFromMain(int status) { semihosting::Exit(status); }

[[noreturn]] void _exit(int status) { semihosting::Exit(status); }

// newlib's raises a signal, which needs the heap.
[[noreturn]] void abort() { semihosting::Exit(134); }
}

namespace {

constexpr int kMaxArguments = 256;
constexpr int kMaxCommandLine = 16384;

volatile std::uint32_t& Register(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);
}

void EnableFpu() { Register(0xe000ed88) |= 0xf << 20; }

// The board ignores writes below the stack. This makes the 256 MB there fault.
void GuardStack() {
  Register(0xe000ed9c) = 0x10000000 | 1 << 4;  // MPU_RBAR: region 0 begins here.
  Register(0xe000eda0) = 27 << 1 | 1;          // MPU_RASR: 2^28 bytes, no access.
  Register(0xe000ed94) = 1 << 2 | 1;           // MPU_CTRL: on, and all else as by default.
}

// Splits in place at spaces, except after a backslash. Returns -1 if there are too many words.
int Split(char* line, char** words) {
  int count = 0;
  char* out = words[count++] = line;
  for (const char* in = line; *in != '\0'; ++in) {
    if (*in != ' ') {
      if (*in == '\\' && in[1] != '\0') ++in;
      *out++ = *in;
      continue;
    }
    if (count == kMaxArguments) return -1;
    *out++ = '\0';
    words[count++] = out;
  }
  *out = '\0';
  words[count] = nullptr;
  return count;
}

// Not inlined, so that no floating-point register is touched before the FPU is on.
[[noreturn]] __attribute__((noinline)) void Start() {
  std::memcpy(__data_start, __data_in_flash, __data_end - __data_start);
  std::memset(__bss_start, 0, __bss_end - __bss_start);
  for (Function* constructor = __init_array_start; constructor != __init_array_end; ++constructor) {
    (*constructor)();
  }

  char line[kMaxCommandLine];
  char* argv[kMaxArguments + 1];
  const int argc = semihosting::ReadCommandLine(line, sizeof line) ? Split(line, argv) : -1;
  if (argc < 0) {
    semihosting::PrintError("The command line has more than 256 words or 16383 characters.\n");
    semihosting::Exit(2);
  }
  ExitFromMain(Main(argc, argv));
}

}  // namespace

extern "C" {

[[noreturn]] void Reset() {
  EnableFpu();
  GuardStack();
  asm volatile("dsb\nisb" ::: "memory");
  Start();
}

[[noreturn]] __attribute__((used)) void ReportFault() {
  semihosting::PrintError("Hard fault: a bad address or instruction, or a stack overflow.\n");
  semihosting::Exit(139);
}

// The stack pointer may be what is wrong.
__attribute__((naked)) void Fault() { asm("ldr r0, =__stack_top\nmov sp, r0\nb ReportFault"); }
}

// No interrupt is enabled, and every fault escalates to a hard fault.
__attribute__((used, section(".vectors"))) static const struct {
  char* stack;
  Function reset, non_maskable_interrupt, hard_fault;
} kVectors = {__stack_top, Reset, Fault, Fault};
