// Generated libraries, as a user calls them.
#include "cc_consumer/native/library.h"

#include <sys/mman.h>
#include <xmmintrin.h>

#include <cmath>
#include <cstring>
#include <thread>
#include <vector>

#include "cc_consumer/runfiles.h"
#include "tests/native/accumulate.h"
#include "tests/native/accumulate_v2.h"
#include "tests/native/accumulate_v4.h"
#include "tests/native/accumulate_xla.h"
#include "tests/native/affine.h"
#include "tests/native/affine_of_each.h"
#include "tests/native/everything.h"
#include "tests/native/everything_threaded.h"
#include "tests/native/normalize.h"
#include "tests/support/real_time.h"
#include "tests/support/results.h"

namespace {

using rules_jax::Array;
using Vector = Array<float, 3>;

template <typename T>
bool Equals(const T& a, const T& b) {
  return std::equal(a.begin(), a.end(), b.begin());
}

// The parity test holds the outputs of a plain call to jax.jit's.
bool Equals(const Everything::Outputs& a, const Everything::Outputs& b) {
  return Equals(a.out_draw, b.out_draw) && Equals(a.out_solved, b.out_solved) &&
         Equals(a.out_spectrum, b.out_spectrum) && Equals(a.out_top, b.out_top);
}

std::unique_ptr<Everything::Inputs> EverythingInputs() {
  auto inputs = std::make_unique<Everything::Inputs>();
  for (size_t i = 0; i < inputs->a.size(); ++i) inputs->a[i] = std::sin(1.0 + i * i);
  inputs->key = {1, 2};
  return inputs;
}

TEST(Library, ACallIsFitForAControlLoop) {
  const auto inputs = EverythingInputs();
  auto& outputs = *new (mmap(nullptr, sizeof(Everything::Outputs), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Everything::Outputs{};
  const int before_construction = AllocationsAndLocks();
  Everything everything;
  EXPECT_GT(AllocationsAndLocks(), before_construction);
  EXPECT_TRUE(RunsInRealTime([&] { return everything.Run(*inputs, outputs).ok(); }));
  // Only now, so that the child's call was the first.
  Everything::Outputs expected;
  EXPECT_TRUE(IsOk(everything.Run(*inputs, expected)));
  EXPECT_TRUE(Equals(outputs, expected));
}

TEST(Library, InstancesRunInParallel) {
  const auto inputs = EverythingInputs();
  Everything::Outputs expected;
  EXPECT_TRUE(IsOk(Everything().Run(*inputs, expected)));
  const auto work = [&] {
    Everything everything;
    for (int call = 0; call < 10; ++call) {
      Everything::Outputs outputs = {};
      EXPECT_TRUE(IsOk(everything.Run(*inputs, outputs)));
      EXPECT_TRUE(Equals(outputs, expected));
    }
  };
  std::thread other(work);
  work();
  other.join();
}

// The same C++ serves each backend and CPU, and all of them are in this one binary.
template <typename Class>
void CheckAccumulate() {
  alignas(64) static char scratch[Class::kScratchBytes + 1];
  Class accumulate(scratch);
  Vector step = {1, 2, 3}, state = {10, 20, 30}, out;
  EXPECT_TRUE(IsOk(accumulate.Run(step, state, out)));
  EXPECT_TRUE(Equals(out, {11, 24, 39}));
  EXPECT_TRUE(Equals(state, {10, 20, 30}));
  EXPECT_TRUE(IsOk(accumulate.Run(step, state, state)));
  EXPECT_TRUE(Equals(state, {11, 24, 39}));
  EXPECT_TRUE(FailsWith(accumulate.Run(step, state, step), "overlaps an input"));
  EXPECT_TRUE(Equals(step, {1, 2, 3}));

  // JAX flushes denormals and rounds to nearest, whatever mode the caller is in.
  const unsigned usual = _mm_getcsr(), rounding_up = 0x5f80;
  step = {1e-20f, 1e-5f, 0};
  state = {0, 1, 0};
  _mm_setcsr(rounding_up);
  const bool ran = accumulate.Run(step, state, out).ok();
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_TRUE(ran);
  EXPECT_EQ(after & ~0x3f, rounding_up);
  EXPECT_TRUE(Equals(out, {0, 1, 0}));
}

TEST(Accumulate, Native) { CheckAccumulate<Accumulate>(); }
TEST(Accumulate, ForAnOlderCpu) { CheckAccumulate<v2::Accumulate>(); }
TEST(Accumulate, OnXla) { CheckAccumulate<xla_backend::Accumulate>(); }

TEST(Accumulate, ForACpuThatMayBeLacking) {
  if (__builtin_cpu_supports("avx512vl")) return CheckAccumulate<v4::Accumulate>();
  Vector x = {}, out;
  EXPECT_TRUE(FailsWith(v4::Accumulate::status(), "lacks x86-64-v4"));
  EXPECT_TRUE(FailsWith(v4::Accumulate().Run(x, x, out), "cpu = \"x86-64-v3\""));
}

TEST(Library, TheCEntryPointChecksItsBuffers) {
  Array<float, 20> memory = {};
  const void* misaligned[] = {memory.data() + 1, memory.data()};
  void* outputs[] = {memory.data() + 16};
  EXPECT_TRUE(std::strstr(Accumulate_run(misaligned, outputs, nullptr), "aligned to 64"));
}

// Every placement of two inputs, one of them donated, and two outputs. Place 0 is null.
TEST(Library, TheQuickCheckOfBuffersAgreesWithTheFullOne) {
  namespace native = rules_jax::native;
  constexpr native::Port kInputs[] = {{65, -1}, {128, 1}}, kOutputs[] = {{4, -1}, {128, -1}};
  constexpr int kPlaces = 14;
  alignas(64) static char memory[32 * kPlaces + 128];
  int accepted = 0;
  for (int placement = 0; placement < kPlaces * kPlaces * kPlaces * kPlaces; ++placement) {
    void* buffers[4];
    for (int i = 0, rest = placement; i < 4; ++i, rest /= kPlaces)
      buffers[i] = rest % kPlaces ? memory + 32 * (rest % kPlaces - 1) : nullptr;
    uint32_t order[4];
    const bool is_valid =
        !native::CheckBuffers(kInputs, buffers, 2, kOutputs, buffers + 2, 2, order);
    ASSERT_EQ((native::AreFewAndValid<2, 2>(kInputs, buffers, kOutputs, buffers + 2)), is_valid)
        << placement;
    accepted += is_valid;
  }
  EXPECT_GT(accepted, 100);
}

TEST(Library, AScalarKeepsItsOtherForms) {
  Array<float> scalar = {1};
  scalar = {2};
  scalar() += scalar[0];
  Array<rules_jax::BF16> raw;
  raw = {0x3f80};
  EXPECT_EQ(scalar.values[0], 4);
  EXPECT_EQ(raw().bits, 0x3f80);
}

TEST(Library, Weights) {
  Affine::Weights weights = {};
  EXPECT_TRUE(FailsWith(weights.Load({"absent.npz"}), "absent.npz"));
  EXPECT_TRUE(FailsWith(weights.Load({}), "no file fills"));
  EXPECT_TRUE(
      IsOk(weights.Load({rules_jax::FindRunfile("tests/native/affine.safetensors")->c_str()})));
  Vector out;
  EXPECT_TRUE(IsOk(Affine(&weights).Run({1, 2, 3}, out)));
  EXPECT_TRUE(Equals(out, {9, 11, 13}));
}

TEST(Library, WeightsThatWereNeverLoadedOrFilled) {
  Affine::Weights weights;
  Affine affine(&weights);
  Vector out;
  EXPECT_TRUE(FailsWith(affine.Run({1, 2, 3}, out), "the weights are all zero; call Load"));
  EXPECT_TRUE(FailsWith(weights.Load({"absent.npz"}), "absent.npz"));
  EXPECT_TRUE(FailsWith(affine.Run({1, 2, 3}, out), "the weights are all zero"));
  EXPECT_TRUE(
      IsOk(weights.Load({rules_jax::FindRunfile("tests/native/affine.safetensors")->c_str()})));
  EXPECT_TRUE(IsOk(affine.Run({1, 2, 3}, out)));
}

TEST(Library, StructsOfManyArrays) {
  AffineOfEach::Weights weights;
  ASSERT_TRUE(
      IsOk(weights.Load({rules_jax::FindRunfile("tests/native/affine.safetensors")->c_str()})));
  AffineOfEach::Inputs inputs = {};
  AffineOfEach::Outputs outputs;
  inputs.xs_0 = {1, 2, 3};
  inputs.xs_39 = {3, 2, 1};
  EXPECT_TRUE(IsOk(AffineOfEach(&weights).Run(inputs, outputs)));
  EXPECT_TRUE(Equals(outputs.out_0, {9, 11, 13}));
  EXPECT_TRUE(Equals(outputs.out_20, {7, 7, 7}));
  EXPECT_TRUE(Equals(outputs.out_39, {13, 11, 9}));
}

TEST(Library, ACustomCallAndItsError) {
  Array<float, 2, 2> x = {1, 7, -3, 3}, out;
  Normalize normalize;
  EXPECT_TRUE(IsOk(normalize.Run(x, out)));
  EXPECT_NEAR(out(0, 1), 2.8, 1e-6);
  x(1, 0) = INFINITY;
  EXPECT_TRUE(FailsWith(normalize.Run(x, out), "a row is not finite"));
}

// The results are those of one thread.
TEST(Library, ThreadsComeFromTheCallersPoolOrTheInstances) {
  const auto inputs = EverythingInputs();
  Everything::Outputs expected;
  EXPECT_TRUE(IsOk(Everything().Run(*inputs, expected)));
  int batches = 0;
  const RulesJaxPool backwards{
      &batches, [](void* batches, int count, void (*task)(void*, int), void* argument) {
        ++*static_cast<int*>(batches);
        while (count--) std::thread(task, argument, count).join();
      }};
  for (const RulesJaxPool* pool : {&backwards, static_cast<const RulesJaxPool*>(nullptr)}) {
    EverythingThreaded threaded(nullptr, pool);
    Everything::Outputs got = {};
    const int before = AllocationsAndLocks();
    const rules_jax::Status status = threaded.Run(inputs->a, inputs->key, got.out_draw,
                                                  got.out_solved, got.out_spectrum, got.out_top);
    const int after = AllocationsAndLocks();
    EXPECT_TRUE(IsOk(status));
    if (!pool) {
      EXPECT_EQ(after, before);
    }
    EXPECT_TRUE(Equals(got, expected));
  }
  EXPECT_GT(batches, 0);
}

}  // namespace
