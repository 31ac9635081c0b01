// A class whose methods have symbolic dimensions, as a user calls it.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <vector>

#include "cc_consumer/runfiles.h"
#include "tests/support/real_time.h"
#include "tests/support/results.h"
#include "tests/symbolic/native_cloud.h"
#include "tests/symbolic/single.h"
#include "tests/symbolic/xla_cloud.h"

namespace {

using Floats = std::vector<float>;

template <typename Class>
typename Class::Weights Load() {
  return Value(Class::Weights::Load({Value(rules_jax::FindRunfile("tests/symbolic/weights.npz"))}));
}

Floats Counting(size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0f);
  return values;
}

template <typename Class>
class EachBackend : public testing::Test {
 protected:
  Class cloud_{Load<Class>()};
};
using Backends = testing::Types<native::Cloud, xla::Cloud>;
TYPED_TEST_SUITE(EachBackend, Backends);

TYPED_TEST(EachBackend, GivesAResultOfADerivedSize) {
  for (const auto& [n, m] : {std::pair(30, 40), {1, 1}, {7, 9}}) {
    const auto shape = TypeParam::ShapesOfPairs({n, m}).out;
    ASSERT_EQ(shape[0], n * m);
    Floats out(shape.size());
    ASSERT_TRUE(IsOk(this->cloud_.Pairs({n, m}, Counting(n), Counting(m), out)));
    for (int i = 0; i < n * m; ++i) EXPECT_FLOAT_EQ(out[i], (i / m + 1.0f) / (i % m + 1.0f));
  }
}

TYPED_TEST(EachBackend, ASmallCallSeesNothingOfALargeOne) {
  for (const size_t n : {5000, 2, 333}) {
    Floats features(n * 64), shares(n);
    ASSERT_TRUE(IsOk(this->cloud_.Embed({n}, Counting(n * 3), features, shares)));
    EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-5);
    // The points are symmetric about their mean.
    EXPECT_NEAR(features[0], -features[(n - 1) * 64], 1e-5);
    EXPECT_GT(std::abs(features[0]), 0.1);
  }
}

TYPED_TEST(EachBackend, UpdatesStateInPlaceUnlessACheckFails) {
  Floats position = Counting(6), velocity = Counting(6);
  int32_t steps = 4;
  const auto advance = [&](float dt) {
    return this->cloud_.Advance({2}, {position, steps, velocity}, dt, {position, steps, velocity});
  };
  ASSERT_TRUE(IsOk(advance(2)));
  EXPECT_TRUE(FailsWith(advance(-1), "is no time step"));
  EXPECT_EQ(position, (Floats{3, 6, 9, 12, 15, 18}));
  EXPECT_EQ(velocity, (Floats{4, 5, 6, 1, 2, 3}));
  EXPECT_EQ(steps, 5);
}

TYPED_TEST(EachBackend, NamesTheConstraintThatSizesBreak) {
  Floats out(2);
  EXPECT_TRUE(FailsWith(this->cloud_.Quads({6}, Counting(6), out),
                        "Quads: the sizes n = 6 break the constraint n % 4 == 0"));
  EXPECT_TRUE(FailsWith(this->cloud_.Quads({68}, Counting(68), out), "n <= 64"));
  EXPECT_TRUE(FailsWith(this->cloud_.Pairs({-1, 2}, out, out, out), "n = -1, m = 2"));
  EXPECT_TRUE(FailsWith(this->cloud_.Pairs({0, 2}, out, out, out), "n >= 1"));
  EXPECT_EQ(TypeParam::ShapesOfQuads({6}).out.size(), 0u);
  ASSERT_TRUE(IsOk(this->cloud_.Quads({8}, Counting(8), out)));
  EXPECT_EQ(out, (Floats{10, 26}));
}

TYPED_TEST(EachBackend, NamesTheArrayThatDoesNotFit) {
  Floats out(6), shorter(5);
  EXPECT_TRUE(
      FailsWith(this->cloud_.Pairs({2, 3}, Counting(2), Counting(4), out), "\"y\" has 4 elements"));
  EXPECT_TRUE(FailsWith(this->cloud_.Pairs({2, 3}, Counting(2), Counting(3), shorter), "f32[6]"));
  EXPECT_EQ(out, Floats(6));
}

TYPED_TEST(EachBackend, AMethodOfFixedSizesTakesNone) {
  float length = 0;
  ASSERT_TRUE(IsOk(this->cloud_.Norm(Floats{3, 4}, length)));
  EXPECT_EQ(length, 5);
}

TEST(Native, ACallAllocatesNothing) {
  native::Cloud cloud(Load<native::Cloud>());
  const Floats points = Counting(3 * 5000);
  Floats features(64 * 5000), shares(5000);
  const int before = AllocationsOfThisThread();
  const bool ran = cloud.Embed({5000}, points, features, shares).ok();
  EXPECT_EQ(AllocationsOfThisThread(), before);
  EXPECT_TRUE(ran);
  // A call this small wakes no thread.
  EXPECT_TRUE(RunsInRealTime(
      [&] { return cloud.Embed({3}, points.data(), features.data(), shares.data()).ok(); }));
}

TEST(Native, ASmallCallTouchesLittleOfTheScratch) {
  std::vector<char> scratch(native::Cloud::kScratchBytes, 77);
  native::Cloud cloud(Load<native::Cloud>(), scratch.data());
  Floats features(64 * 4), shares(4);
  ASSERT_TRUE(IsOk(cloud.Embed({4}, Counting(12), features, shares)));
  const size_t untouched = std::count(scratch.begin(), scratch.end(), 77);
  EXPECT_LT(scratch.size() - untouched, scratch.size() / 10);
}

TEST(Native, SavesInputsAtTheirTrueSize) {
  const std::string directory = testing::TempDir() + "/saved";
  ASSERT_TRUE(IsOk(Single::SaveRunInputs(directory.c_str(), {2, 5}, Counting(2), Counting(5))));
  using std::filesystem::file_size;
  EXPECT_EQ(file_size(directory + "/y.npy") - file_size(directory + "/x.npy"), 3 * sizeof(float));
}

TEST(Native, TheCInterfaceTakesTheSizesFirst) {
  const RulesJaxDimensions& dimensions = *rules_jax_dimensions_of(Single_describe()->methods);
  ASSERT_EQ(dimensions.count, 2);
  EXPECT_STREQ(dimensions.names[1], "m");
  EXPECT_EQ(dimensions.upper_bounds[1], Single::kMaxRunSizes.m);

  std::vector<char> scratch(Single_SCRATCH_BYTES);
  const RulesJaxContext context = {scratch.data(), nullptr, nullptr};
  int64_t sizes[] = {1, 2};
  float x[] = {6}, y[] = {2, 3}, out[2] = {};
  const RulesJaxBuffer inputs[] = {{sizes, sizeof sizes}, {x, sizeof x}, {y, sizeof y}};
  const RulesJaxBuffer output = {out, sizeof out};
  ASSERT_EQ(Single_Run(&context, inputs, &output), nullptr);
  EXPECT_EQ(Floats(out, out + 2), (Floats{3, 2}));
  sizes[1] = 41;
  EXPECT_NE(std::strstr(Single_Run(&context, inputs, &output), "m <= 40"), nullptr);
}

}  // namespace
