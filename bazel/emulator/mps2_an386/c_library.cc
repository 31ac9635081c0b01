// What newlib needs beside its semihosting library: a heap, open streams and an exit.

#include <cerrno>
#include <cstddef>
#include <cstdlib>

extern "C" {

// memory.ld defines these.
extern char __bss_end[], __ram_end[];

void initialise_monitor_handles();

void* _sbrk(std::ptrdiff_t bytes) {
  static char* top = __bss_end;
  if (bytes > __ram_end - top) {
    errno = ENOMEM;
    return reinterpret_cast<void*>(-1);
  }
  top += bytes;
  return top - bytes;
}

void _fini() {}

[[noreturn]] void ExitFromMain(int status) { std::exit(status); }
}

__attribute__((constructor(101))) static void OpenStandardStreams() {
  initialise_monitor_handles();
}
