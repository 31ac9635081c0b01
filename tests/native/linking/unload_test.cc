// unload_test PLUGIN INDEX: dlclose unloads a plugin. This binary links nothing of rules_jax, so
// the plugin is the first to define each of its symbols.
#include <dlfcn.h>

#include <cmath>
#include <cstring>

#include "tests/support/check.h"

int main(int, char** argv) {
  for (const float x : {0.25f, -3.0f}) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin);
    const auto compute =
        reinterpret_cast<const char* (*)(const char*, float, float*)>(dlsym(plugin, "Compute"));
    float result = 0;
    const char* error = compute("absent.npz", x, &result);
    CHECK(error && std::strstr(error, "absent.npz"));
    CHECK(!compute(argv[2], x, &result));
    CHECK(std::abs(result - std::tanh(x / 2 + 255.0 / 256)) < 1e-6);
    CHECK(!dlclose(plugin));
    CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
  }
}
