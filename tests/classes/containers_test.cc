// The caller's own memory, as the arguments and results of a method.
#include <Eigen/Core>
#include <span>
#include <vector>

#include "tests/classes/native_embedded.h"
#include "tests/support/results.h"

namespace {

using rules_jax::Array;
using In = rules_jax::In<float, 2, 3>;
using Out = rules_jax::Out<float, 2, 3>;
using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static_assert(!std::is_convertible_v<Eigen::Matrix<float, 2, 3>&, In>);
static_assert(!std::is_convertible_v<Eigen::MatrixXf&, Out>);
static_assert(!std::is_convertible_v<Eigen::Transpose<RowMajor>, In>);
static_assert(!std::is_convertible_v<std::vector<double>&, In>);
static_assert(!std::is_convertible_v<const std::vector<float>&, Out>);
static_assert(!std::is_convertible_v<std::span<const float>, Out>);
static_assert(!std::is_convertible_v<const float*, Out>);

const std::vector<float> kGiven = {1, 2, 3, 4, 5, 6}, kDoubled = {2, 4, 6, 8, 10, 12};

rules_jax::Status Double(In matrix, Out result) {
  static native_embedded::Controller controller;
  Array<float> sum;
  const rules_jax::Status status = controller.Scale(matrix, 2, result, sum);
  EXPECT_TRUE(!status.ok() || sum == 21);
  return status;
}

template <typename Container>
void CheckBothWays(Container&& container, float* data) {
  std::vector<float> result(6);
  std::copy(kGiven.begin(), kGiven.end(), data);
  EXPECT_TRUE(IsOk(Double(std::as_const(container), result)));
  EXPECT_EQ(result, kDoubled);
  EXPECT_TRUE(IsOk(Double(kGiven, std::forward<Container>(container))));
  EXPECT_EQ(std::vector<float>(data, data + 6), kDoubled);
}

TEST(Containers, OfTheStandardLibrary) {
  std::array<float, 6> array;
  CheckBothWays(array, array.data());
  CheckBothWays(std::span(array), array.data());
  CheckBothWays(array.data(), array.data());
  float flat[6], matrix[2][3];
  CheckBothWays(flat, flat);
  CheckBothWays(matrix, matrix[0]);
  Array<float, 2, 3> ours;
  CheckBothWays(ours, ours.data());
  EXPECT_TRUE(IsOk(Double({6, 5, 4, 3, 2, 1}, {flat, 6})));
  EXPECT_EQ(flat[0], 12);
}

TEST(Containers, OfEigen) {
  Eigen::Matrix<float, 2, 3, Eigen::RowMajor> fixed;
  CheckBothWays(fixed, fixed.data());
  Eigen::VectorXf vector(6);
  CheckBothWays(vector, vector.data());
  RowMajor tall(5, 3);
  CheckBothWays(tall.middleRows(1, 2), &tall(1, 0));
  Eigen::MatrixXf columns(3, 2);
  CheckBothWays(columns.transpose(), columns.data());
}

TEST(Containers, AtEveryAlignmentAndOverlap) {
  for (int from = 0; from < 24; ++from) {
    for (int to = 0; to < 24; ++to) {
      Array<float, 32> memory = {}, wanted = {};
      for (auto* each : {&memory, &wanted}) std::copy(kGiven.begin(), kGiven.end(), &(*each)[from]);
      std::copy(kDoubled.begin(), kDoubled.end(), &wanted[to]);
      EXPECT_TRUE(IsOk(Double(&memory[from], &memory[to])));
      EXPECT_TRUE(std::equal(memory.begin(), memory.end(), wanted.begin())) << from << " " << to;
    }
  }
}

TEST(Containers, EachErrorNamesItsParameter) {
  std::vector<float> result(6), none;
  EXPECT_TRUE(
      FailsWith(Double({1, 2, 3}, result), "Scale: \"matrix\" has 3 elements, but f32[2,3] has 6"));
  EXPECT_TRUE(FailsWith(Double(kGiven, none), "\"out.0\" has 0 elements"));
  EXPECT_TRUE(FailsWith(Double(static_cast<float*>(nullptr), result), "\"matrix\" is null"));

  const char* const other_shape = "\"matrix\" has another shape than f32[2,3]";
  const float transposed[3][2] = {};
  EXPECT_TRUE(FailsWith(Double(transposed, result), other_shape));
  EXPECT_TRUE(FailsWith(Double(Array<float, 3, 2>{}, result), other_shape));
  EXPECT_TRUE(FailsWith(Double(RowMajor::Zero(3, 2).eval(), result), other_shape));

  RowMajor wide = RowMajor::Zero(6, 5);
  EXPECT_TRUE(FailsWith(Double(wide.block(0, 0, 2, 3), result), "\"matrix\" is not contiguous"));
  EXPECT_TRUE(FailsWith(Double(kGiven, wide.col(1)), "\"out.0\" is not contiguous"));

  native_embedded::Controller controller;
  EXPECT_TRUE(FailsWith(controller.Scale(kGiven, 1, result, result[4]),
                        "Scale: \"out.0\" overlaps \"out.1\""));
  EXPECT_EQ(result, std::vector<float>(6));
}

}  // namespace
