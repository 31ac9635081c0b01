// library_runner LIBRARY.so ARGUMENTS...: the NAME_run binary of a library whose class is `Tested`.
// This binary holds the runtime, so the tests need only compile the generated source.
#include <dlfcn.h>

#include <iostream>

#include "cc_consumer/runner/library_tool.h"

int main(int argc, char** argv) {
  void* handle = dlopen(argv[1], RTLD_NOW);
  void* library = handle ? dlsym(handle, "Tested_library") : nullptr;
  if (!library) {
    std::cerr << dlerror() << "\n";
    return 3;
  }
  return rules_jax::runner::LibraryMain(*static_cast<rules_jax::native::Library*>(library),
                                        argc - 1, argv + 1);
}
