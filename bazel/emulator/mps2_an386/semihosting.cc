#include "bazel/emulator/mps2_an386/semihosting.h"

#include <cstdint>
#include <cstring>

namespace semihosting {
namespace {

// The numbers are those of Arm's semihosting specification.
enum Operation {
  kOpen = 0x01,
  kClose = 0x02,
  kWrite = 0x05,
  kRead = 0x06,
  kFileLength = 0x0c,
  kGetCommandLine = 0x15,
  kExitExtended = 0x20,
};
enum Mode { kReadBinary = 1, kWriteBinary = 5, kAppend = 8 };
constexpr int kApplicationExit = 0x20026;

// Written to, this is standard output. Appended to, it is standard error.
constexpr char kConsole[] = ":tt";

template <typename... Words>
int Call(Operation operation, Words... words) {
  std::uintptr_t block[] = {(std::uintptr_t)words...};
  register int result asm("r0") = operation;
  register std::uintptr_t* parameters asm("r1") = block;
  asm volatile("bkpt 0xab" : "+r"(result) : "r"(parameters) : "memory");
  return result;
}

bool Write(const char* path, Mode mode, const void* data, std::size_t size) {
  const int file = Call(kOpen, path, mode, std::strlen(path));
  if (file < 0) return false;
  const int left = Call(kWrite, file, data, size);
  return Call(kClose, file) == 0 && left == 0;
}

}  // namespace

bool ReadFile(const char* path, void* data, std::size_t size) {
  const int file = Call(kOpen, path, kReadBinary, std::strlen(path));
  if (file < 0) return false;
  const bool read =
      Call(kFileLength, file) == static_cast<int>(size) && Call(kRead, file, data, size) == 0;
  Call(kClose, file);
  return read;
}

bool WriteFile(const char* path, const void* data, std::size_t size) {
  return Write(path, kWriteBinary, data, size);
}

void Print(const char* text) { Write(kConsole, kWriteBinary, text, std::strlen(text)); }

void PrintError(const char* text) { Write(kConsole, kAppend, text, std::strlen(text)); }

bool ReadCommandLine(char* text, std::size_t capacity) {
  return Call(kGetCommandLine, text, capacity) == 0;
}

void Exit(int status) {
  for (;;) Call(kExitExtended, kApplicationExit, status);
}

}  // namespace semihosting
