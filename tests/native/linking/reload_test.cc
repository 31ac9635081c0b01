// reload_test INDEX FIRST SECOND: loading while training saves the files again.
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/npy.h"
#include "tests/native/linking/layer.h"
#include "tests/support/check.h"

namespace {

using namespace rules_jax;

std::string Temporary(const char* name) {
  return std::getenv("TEST_TMPDIR") + ("/" + std::string(name));
}

void AFailedLoadKeepsTheOldWeights(char** files) {
  const auto weights = std::make_unique<Layer::Weights>();
  for (const bool by_index : {true, false}) {
    *weights = {};
    CHECK((by_index ? weights->Load({files[0]}) : weights->Load({files[1], files[2]})).ok());
    CHECK(weights->params_w(255, 255) == 0.5 && weights->params_b[64] == 0.25);
  }

  const std::string first = Temporary("first.safetensors"), pipe = Temporary("pipe");
  std::ofstream(first) << std::ifstream(files[1]).rdbuf();
  CHECK(!mkfifo(pipe.c_str(), 0600));
  // Load has listed the first shard when it opens the second.
  std::thread training([&] {
    std::ofstream second(pipe);
    std::filesystem::resize_file(first, 4096);
    second << std::ifstream(files[2]).rdbuf();
  });
  weights->params_w[0] = weights->params_b[64] = 7;
  const Status status = weights->Load({first.c_str(), pipe.c_str()});
  training.join();
  CHECK(std::strstr(status.error(), "first.safetensors: it changed while it was being read"));
  CHECK(weights->params_w[0] == 7 && weights->params_b[64] == 7);
}

// Whichever moment the reader meets, it gets the whole of one version or an error with the path.
void AnInputOrProgramIsWholeOrRefused() {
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
    CHECK(array.ok() ? std::count(versions, versions + 2, Value(SerializeNpy(*array)))
                     : FailsWith(array, path.c_str()));
    // A file that is still short does not change while it is read; its digest tells.
    const Result<FileContent> file = FileContent::Open(path);
    CHECK(file.ok()
              ? StartsWith(versions[0], file->bytes()) || StartsWith(versions[1], file->bytes())
              : FailsWith(file, "x.npy: it changed while it was being read"));
  }
  saving.join();
  CHECK(Value(ReadNpy(path)).data<float>()[12345] == 2);
}

}  // namespace

int main(int, char** argv) {
  AFailedLoadKeepsTheOldWeights(argv + 1);
  AnInputOrProgramIsWholeOrRefused();
}
