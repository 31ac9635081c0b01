// The C++ library, as a user calls it.
#include "cc_consumer/program.h"

#include <cmath>
#include <fstream>
#include <iterator>
#include <thread>

#include "models/custom_call/rms_norm.h"
#include "tests/support/results.h"

namespace {

using rules_jax::DType;
using rules_jax::Program;
using rules_jax::Result;
using rules_jax::Tensor;
using Floats = std::vector<float>;

Tensor Vector(const Floats& values) {
  return Value(Tensor::FromVector(values, {static_cast<int64_t>(values.size())}));
}

Floats Values(const Tensor& tensor) { return Value(tensor.ToVector<float>()); }

Program Load(const std::string& name, const rules_jax::ProgramOptions& options = {}) {
  return Value(Program::FromRunfile("tests/program/" + name, options));
}

TEST(Program, Tensors) {
  const Tensor matrix = Value(Tensor::FromVector<int32_t>({1, -2, 3, 300}, {2, 2}));
  EXPECT_EQ(matrix.TypeString(), "s32[2,2]");
  EXPECT_EQ(matrix.ToString(), "[[1, -2], [3, 300]]");
  EXPECT_EQ(matrix.data<int32_t>()[3], 300);
  EXPECT_EQ(matrix.data<float>(), nullptr);
  EXPECT_EQ(Value(matrix.ConvertTo(DType::kBF16)).ToString(), matrix.ToString());
  EXPECT_TRUE(FailsWith(matrix.ConvertTo(DType::kS8), "300 at [1,1] does not fit in s8"));
  EXPECT_TRUE(FailsWith(Tensor::FromVector<float>({1, 2, 3}, {2, 2}), "4 elements, but 3 values"));
  EXPECT_TRUE(FailsWith(Tensor::Zeros(DType::kF32, {-1}), "negative"));
  EXPECT_TRUE(FailsWith(Tensor::Zeros(DType::kF32, {int64_t{1} << 62, 8}), "too large"));
  EXPECT_EQ(Value(Tensor::FromVector<bool>({true, false}, {2})).ToString(), "[true, false]");
}

TEST(ResultDeathTest, TheValueOfAnErrorStopsWithItsMessage) {
  Result<Tensor> failed = Tensor::Zeros(DType::kF32, {-1});
  EXPECT_DEATH(*failed, "failed Result was read: .*negative");
  EXPECT_DEATH(failed.value(), "negative");
  EXPECT_DEATH(failed->ToString(), "negative");
}

TEST(Program, AMatmulInEachFormat) {
  Floats x(8 * 128), y(128 * 32);
  for (size_t i = 0; i < x.size(); ++i) x[i] = 1 + i % 11;
  for (size_t i = 0; i < y.size(); ++i) y[i] = 2 + i % 13;
  for (const char* name : {"fn_hlo.pb", "fn_stablehlo.mlirbc", "fn_tf.pb"}) {
    std::ifstream file(Value(rules_jax::FindRunfile(std::string("models/") + name)));
    const Program program = Value(Program::FromBytes(
        std::string(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>())));
    EXPECT_EQ(program.signature().ToString(),
              "(y: f32[128,32], x: f32[8,128]) -> (out: f32[8,32])");
    const Floats out = Values(Value(
        program.Run({Tensor::View(y.data(), {128, 32}), Tensor::View(x.data(), {8, 128})}))[0]);
    for (size_t i = 0; i < 8 * 32; ++i) {
      double sum = 0;
      for (size_t k = 0; k < 128; ++k) sum += x[i / 32 * 128 + k] * y[k * 32 + i % 32];
      EXPECT_NEAR(out[i] * 3.14159 / sum, 1, 1e-6);
    }
  }
}

TEST(Program, BadCalls) {
  const Program program = Load("accumulate_hlo.pb");
  const Tensor good = Vector({1, 2, 3});
  EXPECT_TRUE(FailsWith(program.Run({good}), "got 1 inputs, but the program takes 2"));
  EXPECT_TRUE(FailsWith(program.Run({good, Vector({1})}), "state must be f32[3], but is f32[1]"));
  EXPECT_TRUE(FailsWith(program.Run({Value(good.ConvertTo(DType::kS32)), good}), "but is s32[3]"));
  EXPECT_TRUE(FailsWith(program.Run({Tensor::View<float>(nullptr, {3}), good}), "step is null"));
  EXPECT_TRUE(FailsWith(program.RunNamed({{"step", good}, {"stat", good}}),
                        "state is missing, stat is not an input"));
  EXPECT_TRUE(FailsWith(Program::FromRunfile("tests/program/absent.pb"), "`data`"));
  EXPECT_TRUE(FailsWith(Program::FromBytes(""), "empty"));
}

TEST(Program, OnlyTheViewOfATextIsRead) {
  const std::string text =
      "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n"
      "  %0 = stablehlo.add %x, %x : tensor<2xf32>\n  return %0 : tensor<2xf32>\n}";
  const std::string longer = text + " and what lies after it";
  const Program program = Value(Program::FromBytes({longer.data(), text.size()}));
  EXPECT_EQ(Values(Value(program.Run({Vector({1, 2})}))[0]), Floats({2, 4}));
}

void CheckDonation(const char* name, bool reuses_memory) {
  const Program program = Load(name);
  EXPECT_FALSE(program.signature().inputs[0].donated);
  EXPECT_TRUE(program.signature().inputs[1].donated);
  const Tensor step = Vector({10, 20, 30});
  const Floats sum = {11, 22, 33};

  alignas(Tensor::kAlignment) float mine[] = {1, 2, 3, 4};
  EXPECT_EQ(Values(Value(program.Run({step, Tensor::View(mine, {3})}))[0]), sum);
  EXPECT_EQ(mine[0], 1);
  EXPECT_EQ(Values(Value(program.Run({step, Tensor::View(mine + 1, {3})}))[0]),
            Floats({12, 23, 34}));

  Tensor kept = Vector({1, 2, 3});
  EXPECT_EQ(Values(Value(program.Run({step, kept}))[0]), sum);
  EXPECT_EQ(Values(Value(program.Run(std::vector<Tensor>(2, kept)))[0]), Floats({2, 4, 6}));
  EXPECT_EQ(Values(kept), Floats({1, 2, 3}));

  const void* memory = kept.bytes();
  rules_jax::NamedTensors inputs = {{"step", step}};
  inputs["state"] = std::move(kept);
  const Tensor out = Value(program.RunNamed(std::move(inputs))).at("out");
  EXPECT_EQ(Values(out), sum);
  EXPECT_EQ((out.bytes() == memory), reuses_memory);
}

TEST(Donation, BinaryHlo) { CheckDonation("accumulate_hlo.pb", true); }
TEST(Donation, TextHlo) { CheckDonation("accumulate_hlo.txt", true); }
TEST(Donation, StableHlo) { CheckDonation("accumulate_stablehlo.mlirbc", true); }
TEST(Donation, GraphDef) { CheckDonation("accumulate_tf.pb", false); }

void CheckBoundedAndThreadSafe(const char* name) {
  rules_jax::ProgramOptions options;
  options.max_specializations = 3;
  const Program program = Load(name, options);
  EXPECT_EQ(program.num_specializations(), 0u);
  EXPECT_TRUE(IsOk(program.Prepare({{9}})));
  EXPECT_EQ(program.num_specializations(), 1u);
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([program, thread] {
      for (int call = 0; call < 40; ++call) {
        const size_t size = 1 + (call / 10 + thread) % 5;
        EXPECT_EQ(Values(Value(program.Run({Vector(Floats(size, 2))}))[0]), Floats(size, 2 * size));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(program.num_specializations(), 3u);
}

TEST(OpenSizes, StableHlo) { CheckBoundedAndThreadSafe("scale_rows_stablehlo.mlirbc"); }
TEST(OpenSizes, GraphDef) { CheckBoundedAndThreadSafe("scale_rows_tf.pb"); }

XLA_FFI_Error* OtherHandler(XLA_FFI_CallFrame*) { return nullptr; }

TEST(Program, CustomCalls) {
  const std::string prefix = "models/custom_call/normalize_";
  EXPECT_TRUE(FailsWith(Program::FromRunfile(prefix + "hlo.pb"),
                        "Program::RegisterCustomCall(\"rms_norm\", RmsNorm)"));
  EXPECT_TRUE(IsOk(Program::RegisterCustomCall("rms_norm", RmsNorm)));
  EXPECT_TRUE(IsOk(Program::RegisterCustomCall("rms_norm", RmsNorm)));
  EXPECT_TRUE(FailsWith(Program::RegisterCustomCall("rms_norm", OtherHandler), "another handler"));
  for (const char* name : {"hlo.pb", "stablehlo.mlirbc", "tf.pb"}) {
    const Program program = Value(Program::FromRunfile(prefix + name));
    float x[] = {1, 7, -3, 3};
    const Floats out = Values(Value(program.Run({Tensor::View(x, {2, 2})}))[0]);
    const float expected[] = {0.4, 2.8, -2, 2};
    for (int i = 0; i < 4; ++i) {
      EXPECT_NEAR(out[i], expected[i], 1e-6);
    }
    x[0] = INFINITY;
    EXPECT_TRUE(FailsWith(program.Run({Tensor::View(x, {2, 2})}), "a row is not finite"));
  }
}

}  // namespace
