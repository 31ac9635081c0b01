// library_runner LIBRARY.so ARGUMENTS...: the NAME_run binary of a library whose class is `Tested`.
// This binary holds the runtime, so the tests need only compile the generated source.
#include <dlfcn.h>

#include <iostream>

#include "cc_consumer/runner/class_tool.h"
#include "cc_consumer/runner/library_tool.h"

// A class of methods brings its own `main`, which calls this.
[[gnu::used]] auto* const class_main = rules_jax::runner::ClassMain;

int main(int argc, char** argv) {
  void* handle = dlopen(argv[1], RTLD_NOW);
  void* library = handle ? dlsym(handle, "Tested_library") : nullptr;
  if (void* main = handle && !library ? dlsym(handle, "main") : nullptr)
    return reinterpret_cast<int (*)(int, char**)>(main)(argc - 1, argv + 1);
  if (!library) {
    std::cerr << dlerror() << "\n";
    return 3;
  }
  return rules_jax::runner::LibraryMain(*static_cast<rules_jax::native::Library*>(library),
                                        argc - 1, argv + 1);
}
