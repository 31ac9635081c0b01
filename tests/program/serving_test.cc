// serving_test PLUGIN [CALLS LOADS]: Program as a server uses it. With the counts, it is a soak.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "cc_consumer/program.h"
#include "tests/support/check.h"
#include "xla/ffi/api/c_api.h"

namespace {

using namespace rules_jax;
using Floats = std::vector<float>;

constexpr int kThreads = 4;

template <typename Function>
void InThreads(Function function) {
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(function, i);
  for (std::thread& thread : threads) thread.join();
}

Tensor Vector(const Floats& values) {
  return Value(Tensor::FromVector(values, {static_cast<int64_t>(values.size())}));
}
Floats Read(const DeviceTensor& tensor) { return Value(Value(tensor.ToHost()).ToVector<float>()); }

Program Load(const std::string& name, const ProgramOptions& options) {
  return Value(Program::FromRunfile("tests/program/" + name, options));
}

// Each thread keeps its own state on the device, and all share one step.
void Accumulate(const Program& program, int calls) {
  const DeviceTensor step = Value(program.ToDevice(Vector({1, 2, 0.5})));
  InThreads([&](int thread) {
    const float start = thread;
    std::vector<DeviceTensor> state = {Value(program.ToDevice(Vector({start, start, start})))};
    for (int i = 0; i < calls; ++i) {
      state.insert(state.begin(), step);
      state = Value(program.RunOnDevice(std::move(state)));
    }
    CHECK(Read(state[0]) == Floats({start + calls, start + 2 * calls, start + calls / 2.0f}));
  });
}

void ADonatedTensorThatIsKeptStaysWhole(const Program& program) {
  const DeviceTensor state = Value(program.ToDevice(Vector({1, 2, 3})));
  CHECK(Read(Value(program.RunOnDevice({Vector({1, 1, 1}), state}))[0]) == Floats({2, 3, 4}));
  CHECK(Read(state) == Floats({1, 2, 3}));
  alignas(64) float mine[] = {1, 2, 3};
  CHECK(Read(Value(program.Run({Tensor::View(mine, {3}), Tensor::View(mine, {3})}))[0]) ==
        Floats({2, 4, 6}));
  CHECK(mine[2] == 3);
}

void OpenSizesAreCompiledAndEvictedUnderLoad(ProgramOptions options) {
  options.max_specializations = 2;
  const Program program = Load("scale_rows_stablehlo.mlirbc", options);
  InThreads([&](int thread) {
    for (int i = 0; i < 6; ++i) {
      const size_t size = 1 + (thread + i) % 3;
      CHECK(Read(Value(program.Run({Vector(Floats(size, 2))}))[0]) == Floats(size, 2 * size));
    }
  });
}

void LoadFromThreads(const ProgramOptions& options, int loads) {
  const CacheStats before = options.cache ? options.cache->stats() : CacheStats{};
  InThreads([&](int) {
    for (int i = 0; i < loads / kThreads; ++i) {
      const Program program = Load("accumulate_stablehlo.mlirbc", options);
      CHECK(Read(Value(program.Run({Vector({1, 2, 3}), Vector({1, 1, 1})}))[0]) ==
            Floats({2, 3, 4}));
    }
  });
  if (!options.cache) return;
  const CacheStats stats = options.cache->stats();
  CHECK(stats.compile_requests == before.compile_requests + loads);
  CHECK(stats.cache_hits == before.cache_hits + loads);
  CHECK(stats.compile_requests == stats.cache_hits + stats.cache_misses + stats.cache_errors);
}

const void* seen_address;

XLA_FFI_Error* NoteAddress(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata =
        *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    metadata.api_version.major_version = XLA_FFI_API_MAJOR;
    metadata.api_version.minor_version = XLA_FFI_API_MINOR;
  } else {
    seen_address = static_cast<XLA_FFI_Buffer*>(frame->args.args[0])->data;
  }
  return nullptr;
}

void TheCallersBufferIsNotCopied() {
  CHECK(Program::RegisterCustomCall("rms_norm", NoteAddress).ok());
  const Program program = Value(Program::FromRunfile("models/custom_call/normalize_hlo.pb"));
  alignas(64) const float mine[4] = {1, 2, 3, 4};
  CHECK(program.Run({Tensor::View(mine, {2, 2})}).ok() && seen_address == mine);
}

double ResidentMegabytes() {
  double pages;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1e6;
}

void Soak(ProgramOptions options, int calls, int loads) {
  const Program program = Load("accumulate_stablehlo.mlirbc", options);
  ProgramOptions uncached = options;
  uncached.cache = nullptr;
  constexpr int kRounds = 10;
  std::cout << (options.plugin.empty() ? "XLA" : "plugin") << ", resident MB after each tenth:";
  for (int round = 0; round < kRounds; ++round) {
    Accumulate(program, calls / kRounds / kThreads);
    LoadFromThreads(round % 2 ? options : uncached, loads / kRounds / kThreads * kThreads);
    std::cout << " " << static_cast<int>(ResidentMegabytes()) << std::flush;
  }
  std::cout << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  char directory[] = "/tmp/rules_jax_serving.XXXXXX";
  CHECK(mkdtemp(directory));
  ProgramOptions built_in, plugin;
  CacheOptions cache;
  cache.directory = directory;
  built_in.cache = plugin.cache = std::make_shared<CompilationCache>(cache);
  plugin.plugin = Value(FindRunfile(argv[1]));
  // Loading either one touches the environment, so both come before any thread.
  const Program on_host = Load("accumulate_hlo.pb", {}),
                on_plugin = Load("accumulate_stablehlo.mlirbc", plugin);

  for (const ProgramOptions& options : {built_in, plugin}) {
    if (argc == 4) {
      Soak(options, std::atoi(argv[2]), std::atoi(argv[3]));
      continue;
    }
    const Program program = Load("accumulate_stablehlo.mlirbc", options);
    Accumulate(program, 500);
    ADonatedTensorThatIsKeptStaysWhole(program);
    OpenSizesAreCompiledAndEvictedUnderLoad(options);
    LoadFromThreads(options, 3 * kThreads);
  }
  for (const int threads : {1, 2, 3}) {
    built_in.threads = threads;
    Accumulate(Load("accumulate_hlo.pb", built_in), 200);
  }
  const DeviceTensor elsewhere = Value(on_plugin.ToDevice(Vector({1, 2, 3})));
  CHECK(FailsWith(on_host.RunOnDevice({elsewhere, elsewhere}), "step is on another device"));
  TheCallersBufferIsNotCopied();
  std::filesystem::remove_all(directory);
}
