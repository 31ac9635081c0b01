// Loading while training saves the files again.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy.h"
#include "cc_consumer/formats/npy_writer.h"
#include "tests/native/linking/layer.h"
#include "tests/support/results.h"

namespace {

using namespace rules_jax;

constexpr char kIndex[] = "tests/native/linking/checkpoint/model.safetensors.index.json";
constexpr char kFirstShard[] = "tests/native/linking/checkpoint/model-00001-of-00002.safetensors";
constexpr char kSecondShard[] = "tests/native/linking/checkpoint/model-00002-of-00002.safetensors";

std::string Temporary(const char* name) { return testing::TempDir() + name; }

TEST(Reload, AFailedLoadKeepsTheOldWeights) {
  const auto weights = std::make_unique<Layer::Weights>();
  for (const bool by_index : {true, false}) {
    *weights = {};
    EXPECT_TRUE(
        IsOk((by_index ? weights->Load({kIndex}) : weights->Load({kFirstShard, kSecondShard}))));
    EXPECT_EQ(weights->params_w(255, 255), 0.5);
    EXPECT_EQ(weights->params_b[64], 0.25);
  }

  const std::string first = Temporary("first.safetensors"), pipe = Temporary("pipe");
  std::ofstream(first) << std::ifstream(kFirstShard).rdbuf();
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  // Load has listed the first shard when it opens the second.
  std::thread training([&] {
    std::ofstream second(pipe);
    std::filesystem::resize_file(first, 4096);
    second << std::ifstream(kSecondShard).rdbuf();
  });
  weights->params_w[0] = weights->params_b[64] = 7;
  const Status status = weights->Load({first.c_str(), pipe.c_str()});
  training.join();
  EXPECT_TRUE(FailsWith(status, "first.safetensors: it changed while it was being read"));
  EXPECT_EQ(weights->params_w[0], 7);
  EXPECT_EQ(weights->params_b[64], 7);
}

// Whichever moment the reader meets, it gets the whole of one version or an error with the path.
TEST(Reload, AnInputOrProgramIsWholeOrRefused) {
  const std::string path = Temporary("x.npy");
  std::string versions[2];
  for (const int i : {0, 1}) {
    const std::vector<float> values(1 << 20, i + 1);
    versions[i] = Value(SerializeNpy(Value(Tensor::FromVector(values, {1 << 20}))));
  }
  std::ofstream(path) << versions[0];
  std::atomic<bool> is_done = false;
  std::thread saving([&] {
    for (int i = 0; i < 100; ++i) {
      std::ofstream(path) << versions[i % 2];
      usleep(i * 20);
    }
    is_done = true;
  });
  while (!is_done) {
    const Result<Tensor> array = ReadNpy(path);
    if (array.ok()) {
      EXPECT_EQ(std::count(versions, versions + 2, Value(SerializeNpy(*array))), 1);
    } else {
      EXPECT_TRUE(FailsWith(array, path.c_str()));
    }
    // A file that is still short does not change while it is read; its digest tells.
    const Result<FileContent> file = FileContent::Open(path);
    if (file.ok()) {
      EXPECT_TRUE(StartsWith(versions[0], file->bytes()) || StartsWith(versions[1], file->bytes()));
    } else {
      EXPECT_TRUE(FailsWith(file, "x.npy: it changed while it was being read"));
    }
  }
  saving.join();
  EXPECT_EQ(Value(ReadNpy(path)).data<float>()[12345], 2);
}

}  // namespace
