// Under ThreadSanitizer: one thread replaces the weights while another runs a control loop.
#include <thread>

#include "tests/classes/native_loaded.h"
#include "tests/support/results.h"

namespace {

using native_loaded::Controller;

// Both actions are `version`.
Controller::Weights Version(int version) {
  Controller::Params params = {};
  params.head.b[0] = params.head.b[1] = static_cast<float>(version);
  return Value(Controller::Weights::From(params));
}

TEST(Weights, ACallSeesOneVersionAndNeverAnOlderOne) {
  constexpr int kVersions = 500;
  Controller controller(Version(0));
  std::thread loader([&] {
    for (int version = 1; version <= kVersions; ++version) controller.SetWeights(Version(version));
  });
  for (float last = 0, action[2]; last < kVersions; last = action[0]) {
    Controller::State state = {};
    EXPECT_TRUE(IsOk(controller.Step(state, {1, 2, 3, 4}, state, action)));
    EXPECT_EQ(action[0], action[1]);
    EXPECT_GE(action[0], last);
  }
  loader.join();
}

}  // namespace
