#include "cc_consumer/loader/pjrt_options.h"
#include "tests/support/results.h"

namespace rules_jax {
namespace {

TEST(VisibleDevices, TheFirstThatWorkAreTheOnlyOnes) {
  PJRT_Extension_Base for_gpus{sizeof for_gpus, PJRT_Extension_Type_Gpu_Custom_Call, nullptr};
  PJRT_Api api{};
  api.extension_start = &for_gpus;
  const auto connect = [&](int64_t gpu) {
    return OnVisibleDevices({{"visible_devices", std::vector{gpu}}}, api, [&]() -> Result<> {
      if (gpu == 99) return Error{"no such GPU"};
      return {};
    });
  };
  EXPECT_TRUE(FailsWith(connect(99), "no such GPU"));
  EXPECT_TRUE(IsOk(connect(1)));
  EXPECT_TRUE(FailsWith(connect(0), "other `visible_devices`"));
  EXPECT_TRUE(IsOk(connect(1)));
}

}  // namespace
}  // namespace rules_jax
