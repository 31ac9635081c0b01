// What a failed call leaves behind, and where printed lines go, on both backends.
#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "tests/failures/native_append.h"
#include "tests/failures/native_integrate.h"
#include "tests/failures/native_methods.h"
#include "tests/failures/xla_append.h"
#include "tests/failures/xla_integrate.h"
#include "tests/failures/xla_methods.h"
#include "tests/support/real_time.h"
#include "tests/support/results.h"

namespace {

using Floats = std::vector<float>;
using Vector = rules_jax::Array<float, 4>;
using Cache = rules_jax::Array<float, 128, 256>;

template <typename Array>
Floats Values(const Array& array) {
  return {array.begin(), array.end()};
}

template <typename MethodsClass, typename AppendClass, typename IntegrateClass>
struct Backend {
  using Methods = MethodsClass;
  using Append = AppendClass;
  using Integrate = IntegrateClass;
};

template <typename Backend>
class EachBackend : public testing::Test {};
using Backends =
    testing::Types<Backend<on_native::Methods, on_native::Append, on_native::Integrate>,
                   Backend<on_xla::Methods, on_xla::Append, on_xla::Integrate>>;
TYPED_TEST_SUITE(EachBackend, Backends, );

template <typename Call>
void CheckIntegrate(Call integrate) {
  Vector state = {1, 2, 3, 4}, multiples;
  EXPECT_TRUE(IsOk(integrate(state, 10, multiples)));
  EXPECT_TRUE(FailsWith(integrate(state, 90, multiples), "functions.py:15: it has diverged"));
  EXPECT_EQ(Values(state), (Floats{11, 12, 13, 14}));
  EXPECT_EQ(Values(multiples), (Floats{0, 90, 180, 270}));
  EXPECT_TRUE(IsOk(integrate(state, 1, multiples)));
  EXPECT_EQ(Values(state), (Floats{12, 13, 14, 15}));
}

TYPED_TEST(EachBackend, SmallStateSurvivesACheckOfItsUpdate) {
  typename TypeParam::Integrate program;
  CheckIntegrate([&](Vector& state, float step, Vector& multiples) {
    return program.Run(state, {step}, state, multiples);
  });
  typename TypeParam::Methods methods;
  CheckIntegrate([&](Vector& state, float step, Vector& multiples) {
    return methods.Integrate(state, step, state, multiples);
  });
}

template <typename Call>
void CheckAppend(Call append) {
  const auto cache = std::make_unique<Cache>();
  for (size_t i = 0; i < cache->size(); ++i) (*cache)[i] = i % 1000;
  Floats expected = Values(*cache);
  for (size_t i = 5 * 256; i < 6 * 256; ++i) expected[i] += expected[i - 256] + 1;
  EXPECT_TRUE(IsOk(append(*cache, 5)));
  EXPECT_TRUE(Values(*cache) == expected);
  EXPECT_TRUE(FailsWith(append(*cache, 128), "there is no row 128"));
  EXPECT_TRUE(Values(*cache) == expected);
  EXPECT_TRUE(FailsWith(append(*cache, -3), "the row is negative"));
  EXPECT_TRUE(Values(*cache) == expected);
}

TYPED_TEST(EachBackend, LargeStateSurvivesAnEarlierCheck) {
  rules_jax::Array<float> total;
  typename TypeParam::Append program;
  CheckAppend([&](Cache& cache, int row) { return program.Run(cache, {row}, cache, total); });
  typename TypeParam::Methods methods;
  CheckAppend([&](Cache& cache, int row) { return methods.Append(cache, row, cache, total()); });
}

TYPED_TEST(EachBackend, ASeparateResultIsWrittenWhateverItsAlignment) {
  typename TypeParam::Methods methods;
  for (const int offset : {0, 1}) {
    alignas(64) float memory[5] = {};
    Vector state = {1, 2, 3, 4};
    auto& multiples = *reinterpret_cast<float (*)[4]>(memory + offset);
    EXPECT_TRUE(FailsWith(methods.Integrate(state, 200, state, multiples), "diverged"));
    EXPECT_EQ(multiples[3], 600);
  }
}

TYPED_TEST(EachBackend, ARefIsStateThatIsUpdatedInPlace) {
  typename TypeParam::Methods methods;
  rules_jax::Array<float, 3> counter = {1, 2, 3}, twice;
  EXPECT_TRUE(IsOk(methods.Count(counter, 5, twice, counter)));
  EXPECT_EQ(Values(twice), (Floats{12, 14, 16}));
  EXPECT_TRUE(FailsWith(methods.Count(counter, 0, twice, counter), "it stands still"));
  EXPECT_EQ(Values(counter), (Floats{6, 7, 8}));
}

TYPED_TEST(EachBackend, LinesGoToTheCallersFunctionUntilAnError) {
  typename TypeParam::Methods methods;
  std::vector<std::string> lines;
  rules_jax_set_print_function(
      [](const char* line, void* lines) {
        static_cast<std::vector<std::string>*>(lines)->push_back(line);
      },
      &lines);
  float out;
  EXPECT_TRUE(IsOk(methods.Report(2, out)));
  EXPECT_TRUE(FailsWith(methods.Report(-1, out), "it is negative"));
  rules_jax_set_print_function(nullptr, nullptr);
  EXPECT_EQ(lines, (std::vector<std::string>{"before 2.0", "after [2. 3.]", "before -1.0"}));
}

TEST(Native, PrintingToTheCallersFunctionIsFitForAControlLoop) {
  on_native::Methods methods;
  static size_t printed = 0;
  rules_jax_set_print_function([](const char* line, void*) { printed += strlen(line); }, nullptr);
  float out;
  EXPECT_TRUE(RunsInRealTime([&] { return methods.Report(2, out).ok() && printed == 23; }));
  rules_jax_set_print_function(nullptr, nullptr);
}

TEST(Native, NothingStartsAsGarbage) {
  using Inputs = on_native::Integrate::Inputs;
  alignas(Inputs) char memory[sizeof(Inputs)];
  std::fill(std::begin(memory), std::end(memory), 0x55);
  const Inputs* inputs = new (memory) Inputs;
  EXPECT_EQ(Values(inputs->state), Floats(4));
  EXPECT_EQ(inputs->step(), 0);
}

}  // namespace
