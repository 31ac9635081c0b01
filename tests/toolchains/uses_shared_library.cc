// uses_shared_library LIBRARY: calls the function of shared_library.cc from a second thread.
#include <dlfcn.h>

#include <cstdio>
#include <thread>

int main(int, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == nullptr) return std::puts(dlerror());
  const auto parse = reinterpret_cast<int (*)(const char*)>(dlsym(library, "ParseNumber"));
  std::thread([parse] { std::printf("%d %d\n", parse("41"), parse("none")); }).join();
}
