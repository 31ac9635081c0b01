// This binary links nothing of rules_jax, so the plugin is the first to define each of its symbols.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

constexpr char kPlugin[] = "tests/native/linking/plugin.so";
constexpr char kIndex[] = "tests/native/linking/checkpoint/model.safetensors.index.json";

TEST(Plugin, DlcloseUnloadsIt) {
  for (const float x : {0.25f, -3.0f}) {
    void* plugin = dlopen(kPlugin, RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    const auto compute =
        reinterpret_cast<const char* (*)(const char*, float, float*)>(dlsym(plugin, "Compute"));
    float result = 0;
    const char* error = compute("absent.npz", x, &result);
    ASSERT_NE(error, nullptr);
    EXPECT_TRUE(std::strstr(error, "absent.npz"));
    EXPECT_STREQ(compute(kIndex, x, &result), nullptr);
    EXPECT_NEAR(result, std::tanh(x / 2 + 255.0 / 256), 1e-6);
    EXPECT_EQ(dlclose(plugin), 0);
    EXPECT_FALSE(dlopen(kPlugin, RTLD_NOW | RTLD_NOLOAD));
  }
}
