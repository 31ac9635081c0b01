// FindRunfile, on runfiles that each test writes.
#include "cc_consumer/runfiles.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/support/results.h"

namespace rules_jax {
namespace {

class RunfilesTest : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::remove_all(root_);
    unsetenv("RUNFILES_MANIFEST_FILE");
    setenv("RUNFILES_DIR", root_.c_str(), 1);
  }

  std::string Write(const std::string& name, const std::string& content = "") {
    const std::filesystem::path path = root_ / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content;
    return path;
  }

  const std::filesystem::path root_ = std::filesystem::path(testing::TempDir()) / "runfiles";
};

TEST_F(RunfilesTest, TakesAPathWithOrWithoutItsRepository) {
  const std::string own = Write("_main/models/a.pb"), other = Write("robot+/b.pb");
  EXPECT_EQ(Value(FindRunfile("models/a.pb")), own);
  EXPECT_EQ(Value(FindRunfile("_main/models/a.pb")), own);
  EXPECT_EQ(Value(FindRunfile("../robot+/b.pb")), other);
  EXPECT_EQ(Value(FindRunfile(other)), other);
  EXPECT_TRUE(FailsWith(FindRunfile("b.pb"), "there is no runfile b.pb"));
  EXPECT_TRUE(FailsWith(FindRunfile(""), "there is no runfile"));
}

TEST_F(RunfilesTest, KnowsTheNameOfAWorkspace) {
  Write("rules_jax_runtime/main_repository", "factory");
  const std::string path = Write("factory/a.pb");
  EXPECT_EQ(Value(FindRunfile("a.pb")), path);
}

TEST_F(RunfilesTest, PrefersTheMainRepositorysNamesToAModulesOwn) {
  Write("_repo_mapping",
        "arm+,arm,arm+\n"
        "arm+,private,leg+\n"
        "leg+,leg,leg+\n"
        ",leg,arm+\n");
  const std::string arm = Write("arm+/a.pb");
  Write("leg+/a.pb");
  EXPECT_EQ(Value(FindRunfile("arm/a.pb")), arm);
  EXPECT_EQ(Value(FindRunfile("leg/a.pb")), arm);
  EXPECT_TRUE(FailsWith(FindRunfile("private/a.pb"), "there is no runfile"));
}

TEST_F(RunfilesTest, ReadsAManifest) {
  const std::string plain = Write("built/a.pb"), spaced = Write("built/b c\\.pb");
  const std::string inside = Write("built/tree/d.pb"), built = root_ / "built";
  const std::string manifest =
      Write("list", "_main/__init__.py \n_main/a.pb " + plain + "\n _main/b\\sc\\b.pb " + built +
                        "/b c\\b.pb\n_main/tree " + built + "/tree\n");
  setenv("RUNFILES_MANIFEST_FILE", manifest.c_str(), 1);
  EXPECT_EQ(Value(FindRunfile("a.pb")), plain);
  EXPECT_EQ(Value(FindRunfile("b c\\.pb")), spaced);
  EXPECT_EQ(Value(FindRunfile("tree/d.pb")), inside);
  EXPECT_TRUE(FailsWith(FindRunfile("a"), "there is no runfile"));
}

}  // namespace
}  // namespace rules_jax
