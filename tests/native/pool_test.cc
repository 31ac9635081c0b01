// Our pool, under ThreadSanitizer.
#include "cc_consumer/native/pool.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>
#include <vector>

namespace {

void CountUp(RulesJaxPool* pool, int rounds) {
  std::vector<int> counts(7);
  for (int round = 0; round < rounds; ++round) {
    const auto task = [](void* counts, int i) { ++static_cast<int*>(counts)[i]; };
    pool->parallel_for(pool->context, round % 8, task, counts.data());
    if (round % 500 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // The pool sleeps too.
  }
  for (int i = 0; i < 7; ++i) {
    EXPECT_EQ(counts[i], rounds / 8 * (7 - i));
  }
}

TEST(Pool, RunsEachTaskOnceForTwoCallers) {
  for (const int threads : {1, 2, 5}) {
    RulesJaxPool* pool = rules_jax_pool_create(threads);
    std::thread other(CountUp, pool, 8000);
    CountUp(pool, 8000);
    other.join();
    rules_jax_pool_destroy(pool);
  }
}

}  // namespace
