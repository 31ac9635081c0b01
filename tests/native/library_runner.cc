// library_runner LIBRARY.so ARGUMENTS...: the NAME_run binary of a library whose class is `Tested`.
// This binary holds the runtime, so the tests need only compile the generated source.
// LIBRARY.so.stamps has a line for each method.
#include <dlfcn.h>

#include <deque>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "cc_consumer/runner/library_tool.h"

int main(int argc, char** argv) {
  void* handle = dlopen(argv[1], RTLD_NOW);
  void* model = handle ? dlsym(handle, "rules_jax_6Tested_class") : nullptr;
  if (!model) {
    std::cerr << dlerror() << "\n";
    return 3;
  }
  std::ifstream file(std::string(argv[1]) + ".stamps");
  std::deque<std::string> stamps;
  std::vector<rules_jax::runner::ToolMethod> methods;
  while (std::getline(file, stamps.emplace_back()))
    methods.push_back({stamps.back().c_str(), nullptr});
  return rules_jax::runner::LibraryMain(*static_cast<rules_jax::native::Class*>(model),
                                        methods.data(), argc - 1, argv + 1);
}
