// A class of several methods, as a user calls it.
#include <cmath>
#include <optional>
#include <vector>

#include "cc_consumer/runfiles.h"
#include "tests/classes/native_embedded.h"
#include "tests/classes/native_loaded.h"
#include "tests/classes/xla_embedded.h"
#include "tests/classes/xla_loaded.h"
#include "tests/support/real_time.h"
#include "tests/support/results.h"

namespace {

using Loaded = native_loaded::Controller;

template <typename Class>
typename Class::Weights Load(const std::string& name) {
  return Value(Class::Weights::Load({Value(rules_jax::FindRunfile("tests/classes/" + name))}));
}

template <typename Class>
Class Make() {
  if constexpr (std::is_default_constructible_v<Class>) {
    return Class();
  } else {
    return Class(Load<Class>("first.npz"));  // The instance keeps them alive.
  }
}

template <typename State, typename Action>
std::vector<float> Flat(const State& state, const Action& action) {
  std::vector<float> all(action.begin(), action.end());
  const auto add = [&](const auto& array) { all.insert(all.end(), array.begin(), array.end()); };
  add(state.filter.mean), add(state.filter.variance), add(state.memory[0]), add(state.memory[1]);
  add(state.steps);
  return all;
}

void ExpectNear(const std::vector<float>& got, const std::vector<float>& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t i = 0; i < got.size(); ++i) EXPECT_NEAR(got[i], wanted[i], 2e-6) << i;
}

// Three steps with separate, aligned results. The parity test holds those of Loaded to jax.jit's.
std::vector<float> Reference() {
  Loaded controller = Make<Loaded>();
  Loaded::State state, next;
  const rules_jax::Array<float, 4> obs = {0.5, -1, 0.25, 2};
  rules_jax::Array<float, 2> action;
  EXPECT_TRUE(IsOk(controller.Reset(7, state)));
  state.filter.mean[0] = 1;
  for (int step = 0; step < 3; ++step, state = next)
    EXPECT_TRUE(IsOk(controller.Step(state, obs, next, action)));
  return Flat(state, action);
}

template <typename Class>
class EachLibrary : public testing::Test {};
using Libraries = testing::Types<Loaded, native_embedded::Controller, xla_loaded::Controller,
                                 xla_embedded::Controller>;
TYPED_TEST_SUITE(EachLibrary, Libraries, );

TYPED_TEST(EachLibrary, AStateIsUpdatedInPlace) {
  TypeParam controller = Make<TypeParam>();
  typename TypeParam::State state;
  std::vector<float> obs = {0.5, -1, 0.25, 2}, action(2);
  EXPECT_TRUE(IsOk(controller.Reset(7, state)));
  state.filter.mean[0] = 1;
  for (int step = 0; step < 3; ++step)
    EXPECT_TRUE(IsOk(controller.Step(state, obs, state, action)));
  const int steps = state.steps;
  EXPECT_EQ(steps, 3);
  ExpectNear(Flat(state, action), Reference());
}

TYPED_TEST(EachLibrary, AFailedCheckIsTheStatus) {
  TypeParam controller = Make<TypeParam>();
  float root = 0;
  const std::string error = controller.Root(-2.5, root).error();
  EXPECT_NE(error.find("controller.py:"), error.npos) << error;
  EXPECT_NE(error.find(": -2.5 is negative"), error.npos) << error;
  EXPECT_TRUE(IsOk(controller.Root(9, root)));
  EXPECT_EQ(root, 3);
}

TYPED_TEST(EachLibrary, ABatchHasTheResultsOfItsMembers) {
  TypeParam controller = Make<TypeParam>();
  typename TypeParam::State one;
  typename TypeParam::StepBatchState batch = {};
  float obs[8][4] = {}, actions[8][2], action[2];
  EXPECT_TRUE(IsOk(controller.Reset(1, one)));
  std::copy(one.memory[1].begin(), one.memory[1].end(), &batch.memory[1](5, 0));
  obs[5][2] = 3;
  EXPECT_TRUE(IsOk(controller.StepBatch(batch, obs, batch, actions)));
  EXPECT_TRUE(IsOk(controller.Step(one, obs[5], one, action)));
  EXPECT_GT(std::abs(action[0]), 1e-3);
  ExpectNear({actions[5][0], actions[5][1]}, {action[0], action[1]});
}

// XLA gives the memory of one donated member to the other, and the offset is read in place.
TYPED_TEST(EachLibrary, ADonatedResultMayOverlapAnyArgument) {
  TypeParam controller = Make<TypeParam>();
  typename TypeParam::State state;
  typename TypeParam::Filter other;
  const auto shifted = [&](const auto& offset, auto& result) {
    state.filter = {{1, 2, 3, 4}, {10, 20, 30, 40}};
    EXPECT_TRUE(IsOk(controller.Shift(state.filter, offset, result)));
    return std::vector<float>{result.mean[0], result.mean[3], result.variance[0],
                              result.variance[3]};
  };
  const rules_jax::Array<float, 4> offset = {5, 6, 7, 8};
  EXPECT_EQ(shifted(offset, state.filter), (std::vector<float>{15, 48, 8, 2}));
  EXPECT_EQ(shifted(state.filter.mean, state.filter), (std::vector<float>{11, 44, 8, 2}));
  EXPECT_EQ(shifted(state.filter.variance, state.filter), (std::vector<float>{20, 80, 8, 2}));
  EXPECT_EQ(shifted(offset, other), (std::vector<float>{15, 48, 8, 2}));
  EXPECT_EQ(state.filter.mean[3], 4);
}

TEST(Class, AScalarMemberActsAsItsElement) {
  Loaded::State state = {};
  state.steps = 3;
  state.steps += 2;
  int32_t& steps = state.steps;
  EXPECT_EQ(++steps * 2 + state.steps, 18);
  static_assert(std::is_trivially_copyable_v<Loaded::State>);
}

TEST(Weights, ExistOnlyOnceLoaded) {
  static_assert(!std::is_default_constructible_v<Loaded::Weights>);
  static_assert(!std::is_default_constructible_v<Loaded>);
  EXPECT_TRUE(FailsWith(Loaded::Weights::Load({"absent.npz"}), "absent.npz"));
  EXPECT_TRUE(FailsWith(Loaded::Weights::Load({}), "no file fills params"));
}

TEST(Weights, ComeFromMemoryToo) {
  Loaded::Params params = {};
  params.encoder(1, 90) = 1, params.head.w(90, 1) = 2, params.head.b = {3, 4};
  Loaded controller(Value(Loaded::Weights::From(params)));
  params = {};
  Loaded::State state = {};
  std::array<float, 2> action;
  EXPECT_TRUE(IsOk(controller.Step(state, {0, 0.5, 0, 0}, state, action)));
  ExpectNear({action[0], action[1]}, {3, 4 + 2 * std::tanh(0.5f)});
}

float FirstAction(Loaded& controller) {
  Loaded::State state = {};
  float action[2];
  return controller.Step(state, {1, 2, 3, 4}, state, action).ok() ? action[0] : NAN;
}

// The instance holds the last reference to its first weights, and must not free those in a call.
TEST(Weights, ASwapIsFitForAControlLoop) {
  const Loaded::Weights second = Load<Loaded>("second.npz");
  Loaded controller = Make<Loaded>(), retrained(second);
  const float before = FirstAction(controller), after = FirstAction(retrained);
  EXPECT_GT(std::abs(before - after), 1e-3);
  EXPECT_TRUE(RunsInRealTime([&] {
    controller.SetWeights(second);
    return FirstAction(controller) == after;
  }));
}

TEST(Weights, FollowAnInstanceThatMoves) {
  std::optional<Loaded> first = Make<Loaded>();
  const float action = FirstAction(*first);
  Loaded other(Load<Loaded>("second.npz"));
  other = std::move(*first);
  first.reset();
  EXPECT_EQ(FirstAction(other), action);
}

TEST(Class, EvenAnErrorIsFitForAControlLoop) {
  std::vector<char> scratch(Loaded::kScratchBytes + 1);
  Loaded controller(Load<Loaded>("first.npz"), scratch.data() + 1);
  std::vector<float> matrix = {0, 1, 2, 3, 4, 5, 6};
  float sum = 0;
  EXPECT_TRUE(RunsInRealTime([&] {
    return controller.Scale(&matrix[1], 2, &matrix[0], sum).ok() && sum == 21 && matrix[5] == 12 &&
           !controller.Scale(matrix, 2, matrix, sum).ok() && !controller.Root(-1, sum).ok();
  }));
}

TEST(CInterface, RefusesMissingAndForeignWeights) {
  const RulesJaxWeights* foreign;
  const std::string path = Value(rules_jax::FindRunfile("tests/classes/first.npz"));
  const char* const files[] = {path.c_str()};
  ASSERT_EQ(xla_loaded_Controller_load_weights(files, 1, &foreign), nullptr);
  std::vector<char> scratch(native_loaded_Controller_SCRATCH_BYTES);
  RulesJaxContext context = {scratch.data(), nullptr, nullptr};
  EXPECT_STREQ(native_loaded_Controller_Step(&context, nullptr, nullptr),
               "Step: the context has no weights; load them first");
  context.weights = foreign;
  EXPECT_STREQ(native_loaded_Controller_Step(&context, nullptr, nullptr),
               "Step: these weights are for another class");
  xla_loaded_Controller_release_weights(foreign);
}

}  // namespace
