// Program as a server uses it: what serving_test and the soak share.
#pragma once

#include <filesystem>
#include <thread>

#include "cc_consumer/program.h"
#include "tests/support/results.h"

namespace rules_jax::serving {

using Floats = std::vector<float>;

constexpr int kThreads = 4;

template <typename Function>
void InThreads(Function function) {
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(function, i);
  for (std::thread& thread : threads) thread.join();
}

inline Tensor Vector(const Floats& values) {
  return Value(Tensor::FromVector(values, {static_cast<int64_t>(values.size())}));
}
inline Floats Read(const DeviceTensor& tensor) {
  return Value(Value(tensor.ToHost()).ToVector<float>());
}

inline Program Load(const std::string& name, const ProgramOptions& options) {
  return Value(Program::FromRunfile("tests/program/" + name, options));
}

// Each thread keeps its own state on the device, and all share one step.
inline void Accumulate(const Program& program, int calls) {
  const DeviceTensor step = Value(program.ToDevice(Vector({1, 2, 0.5})));
  InThreads([&](int thread) {
    const float start = thread;
    std::vector<DeviceTensor> state = {Value(program.ToDevice(Vector({start, start, start})))};
    for (int i = 0; i < calls; ++i) {
      state.insert(state.begin(), step);
      state = Value(program.RunOnDevice(std::move(state)));
    }
    EXPECT_EQ(Read(state[0]), Floats({start + calls, start + 2 * calls, start + calls / 2.0f}));
  });
}

inline void LoadFromThreads(const ProgramOptions& options, int loads) {
  const CacheStats before = options.cache ? options.cache->stats() : CacheStats{};
  InThreads([&](int) {
    for (int i = 0; i < loads / kThreads; ++i) {
      const Program program = Load("accumulate_stablehlo.mlirbc", options);
      EXPECT_EQ(Read(Value(program.Run({Vector({1, 2, 3}), Vector({1, 1, 1})}))[0]),
                Floats({2, 3, 4}));
    }
  });
  if (!options.cache) return;
  const CacheStats stats = options.cache->stats();
  EXPECT_EQ(stats.compile_requests, before.compile_requests + loads);
  EXPECT_EQ(stats.cache_hits, before.cache_hits + loads);
  EXPECT_EQ(stats.compile_requests, stats.cache_hits + stats.cache_misses + stats.cache_errors);
}

// Options for the built-in XLA and for a PJRT plugin, with one new compilation cache.
class Serving : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    CacheOptions cache;
    cache.directory = directory_;
    built_in_.cache = plugin_.cache = std::make_shared<CompilationCache>(cache);
    plugin_.plugin = Value(
        FindRunfile("plugin_packages/site-packages/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"));
    // Loading either one touches the environment, so both come before any thread.
    for (const ProgramOptions& options : {built_in_, plugin_}) {
      Load("accumulate_stablehlo.mlirbc", options);
    }
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  ProgramOptions built_in_, plugin_;

 private:
  std::string directory_ = testing::TempDir() + "serving.XXXXXX";
};

}  // namespace rules_jax::serving
