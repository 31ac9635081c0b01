// The cache's own logic, over a backend whose executables are strings. cache_test.py has XLA.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "cc_consumer/formats/sha256.h"
#include "cc_consumer/loader/cached_compiler.h"
#include "tests/support/results.h"

namespace {

using namespace rules_jax;
namespace fs = std::filesystem;

constexpr size_t kCodeBytes = 100000;

std::string CodeFor(std::string_view content) {
  return std::string(content) + std::string(kCodeBytes, content[0]);
}

struct FakeExecutable : Executable {
  explicit FakeExecutable(std::string_view code) : code(code) {}
  const Signature& signature() const override { return none; }
  Result<std::vector<DeviceTensor>> Run(std::vector<DeviceTensor> inputs) const override {
    return inputs;
  }
  Result<std::string> Serialize() const override { return code; }
  std::string code;
  Signature none;
};

struct FakeBackend : Backend {
  Result<> Admit(const Artifact&) const override { return {}; }
  Compiled Compile(const Source& source) const override {
    return Deserialize(source, CodeFor(source.content));
  }
  Result<DeviceTensor> Upload(Tensor tensor) const override { return DeviceTensor(tensor); }
  bool CanSerialize(const Artifact&) const override { return true; }
  Compiled Deserialize(const Source&, std::string_view bytes) const override {
    return {std::make_shared<const FakeExecutable>(bytes)};
  }
  Fingerprint fingerprint() const override { return parts; }
  Fingerprint parts{"compiler", "options", "hardware"};
};

CacheOptions InNewDirectory() {
  static int count = 0;
  CacheOptions options;
  options.directory = testing::TempDir() + "cache" + std::to_string(count++);
  return options;
}

// Whatever the cache does, the executable must be the right one.
CacheStats Ask(const CacheOptions& options, const std::string& content,
               const FakeBackend& backend = {}, std::vector<Shape> shapes = {}) {
  const auto cache = std::make_shared<CompilationCache>(options);
  Artifact artifact;
  artifact.digest = Digest::Of(content, false);
  const CachedCompiler compiler(std::make_shared<FakeBackend>(backend), cache);
  EXPECT_TRUE(Value(Value(compiler.Compile({artifact, content, shapes}))->Serialize()) ==
              CodeFor(content))
      << content;
  return cache->stats();
}

size_t FileCount(const CacheOptions& options) {
  return std::distance(fs::directory_iterator(options.directory), {});
}

TEST(Cache, Sha256MatchesTheStandard) {
  EXPECT_EQ(Sha256().Add("abc").Finish(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  Sha256 hash;
  for (int i = 0; i < 1000; ++i) hash.Add(std::string(1000, 'a'));
  EXPECT_EQ(hash.Finish(), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(Cache, EachPartChangesTheKey) {
  const CacheOptions options = InNewDirectory();
  for (const uint64_t hits : {0, 1}) {
    EXPECT_EQ(Ask(options, "a").cache_hits, hits);
    EXPECT_EQ(Ask(options, "b").cache_hits, hits);
    EXPECT_EQ(Ask(options, "a", {}, {{1, 2}}).cache_hits, hits);
    EXPECT_EQ(Ask(options, "a", {}, {{1}, {2}}).cache_hits, hits);
    for (const Backend::Fingerprint& parts : {Backend::Fingerprint{"other", "options", "hardware"},
                                              {"compiler", "other", "hardware"},
                                              {"compiler", "options", "other"},
                                              {"compilero", "ptions", "hardware"}}) {
      FakeBackend backend;
      backend.parts = parts;
      EXPECT_EQ(Ask(options, "a", backend).cache_hits, hits);
    }
  }
  EXPECT_EQ(FileCount(options), 8u);
}

TEST(Cache, EvictsTheLeastRecentlyUsed) {
  CacheOptions options = InNewDirectory();
  options.max_bytes = 3.5 * kCodeBytes;
  for (const char* content : {"a", "b", "c", "a"}) Ask(options, content);
  std::ofstream(options.directory + "/not ours") << std::string(10 * kCodeBytes, 'x');
  Ask(options, "d");
  EXPECT_EQ(FileCount(options), 4u);
  for (const char* content : {"a", "c", "d"}) {
    EXPECT_EQ(Ask(options, content).cache_hits, 1u);
  }
  EXPECT_EQ(Ask(options, "b").cache_misses, 1u);
}

// Each reader marks the entry as used, which the other must not take for a change of its bytes.
TEST(Cache, ConcurrentReadersAllHit) {
  const CacheOptions options = InNewDirectory();
  Ask(options, "a");
  const auto read = [&] {
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(Ask(options, "a").cache_hits, 1u);
  };
  std::thread other(read);
  read();
  other.join();
}

TEST(Cache, KilledWritersCostACompilation) {
  const CacheOptions options = InNewDirectory();
  std::mt19937 random(1);
  for (int i = 0; i < 100; ++i) {
    const std::string content = std::to_string(i);
    // The kernel kills the writer as its file passes this size.
    const rlim_t size = 1 + random() % kCodeBytes;
    if (fork() == 0) {
      const rlimit limit{size, size}, no_core{0, 0};
      setrlimit(RLIMIT_FSIZE, &limit);
      setrlimit(RLIMIT_CORE, &no_core);
      _exit(Ask(options, content).cache_hits);
    }
    int status = 0;
    ASSERT_GT(wait(&status), 0);
    EXPECT_TRUE(WIFSIGNALED(status));
    EXPECT_EQ(WTERMSIG(status), SIGXFSZ);
    EXPECT_EQ(FileCount(options), i + 1u);
    EXPECT_EQ(Ask(options, content).cache_misses, 1u);
    EXPECT_EQ(Ask(options, content).cache_hits, 1u);
    EXPECT_EQ(FileCount(options), i + 1u);
  }
}

TEST(Cache, RacingProcessesGetTheRightCode) {
  CacheOptions options = InNewDirectory();
  options.max_bytes = 2.5 * kCodeBytes;
  for (int process = 0; process < 4; ++process) {
    if (fork()) continue;
    for (int i = 0; i < 200; ++i) Ask(options, std::to_string(i * (process + 1) % 5));
    _exit(HasFailure());
  }
  for (int process = 0, status; process < 4; ++process) {
    ASSERT_GT(wait(&status), 0);
    EXPECT_EQ(status, 0);
  }
}

}  // namespace
