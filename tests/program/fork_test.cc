// A server loads its programs, and then forks its workers.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <functional>
#include <vector>

#include "cc_consumer/native/pool.h"
#include "cc_consumer/program.h"
#include "tests/support/results.h"

namespace {

using rules_jax::Program;
using rules_jax::Tensor;

// The alarm ends a child that hangs.
bool HoldsInAChild(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (!child) alarm(120), _exit(!claim());
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

// The function is large enough for XLA to share it among its threads.
bool IsRight(const Program& program) {
  const std::vector<float> x(512 * 512, 0.5);
  const auto outputs = program.Run({Tensor::View(x.data(), {512, 512})});
  return outputs.ok() && std::abs(*(*outputs)[0].data<float>() - 128 * std::sin(0.5)) < 1e-3;
}

TEST(Fork, AChildRunsAndLoadsPrograms) {
  const auto load = [] { return Value(Program::FromRunfile("tests/program/square_hlo.pb")); };
  const Program program = load();
  EXPECT_TRUE(IsRight(program));
  EXPECT_TRUE(HoldsInAChild([&] { return IsRight(program) && IsRight(load()); }));
  EXPECT_TRUE(IsRight(program));
}

TEST(Fork, AGraphDefSaysThatItCannotFollow) {
  const Program program = Value(Program::FromRunfile("tests/program/scale_rows_tf.pb"));
  const std::vector<float> x = {1, 2};
  const auto run = [&] { return program.Run({Tensor::View(x.data(), {2})}); };
  EXPECT_TRUE(IsOk(run()));
  EXPECT_TRUE(HoldsInAChild([&]() -> bool { return FailsWith(run(), "only after the fork"); }));
}

TEST(Fork, AChildDestroysAnInheritedPoolAfterMakingAnother) {
  RulesJaxPool* inherited = rules_jax_pool_create(3);
  EXPECT_TRUE(HoldsInAChild([&] {
    RulesJaxPool* own = rules_jax_pool_create(3);
    rules_jax_pool_destroy(inherited);
    int squares[4] = {};
    const auto square = [](void* squares, int i) { static_cast<int*>(squares)[i] = i * i; };
    own->parallel_for(own->context, 4, square, squares);
    rules_jax_pool_destroy(own);
    return squares[3] == 9;
  }));
  rules_jax_pool_destroy(inherited);
}

}  // namespace
