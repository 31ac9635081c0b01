// Every microkernel of every instruction set that this CPU runs, against plain arithmetic. The
// inputs are small integers, so each sum is exact in any order.
#include <fenv.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "cc_consumer/native/arch/portable/processor.h"
#include "cc_consumer/native/runtime.h"

namespace rules_jax::native {

#define INSTRUCTION_SET(name, cpu) RJ_DECLARE_MICROKERNELS(name)
#include "tests/native/kernels/instruction_sets.inc"
#undef INSTRUCTION_SET

namespace {

struct InstructionSet {
  std::string name, cpu;
  const GemmMicrokernel *gemm_f32, *gemm_f64, *gemm_s32;
  const Int8Microkernel *int8_s8, *int8_u8;
  const WindowMicrokernel *depthwise, *pool_sum, *pool_max, *pool_min;
  const ReduceMicrokernel *sum_f32, *sum_of_products_f32, *max_f32, *min_f32;
  const ReduceMicrokernel *sum_f64, *sum_of_products_f64;
};

void PrintTo(const InstructionSet& set, std::ostream* out) { *out << set.name; }

std::vector<InstructionSet> ThoseThatThisCpuRuns() {
#define INSTRUCTION_SET(set, cpu) \
  {#set,                          \
   cpu,                           \
   &set::kGemmF32,                \
   &set::kGemmF64,                \
   &set::kGemmS32,                \
   &set::kInt8S8,                 \
   &set::kInt8U8,                 \
   &set::kDepthwiseF32,           \
   &set::kPoolSumF32,             \
   &set::kPoolMaxF32,             \
   &set::kPoolMinF32,             \
   &set::kSumF32,                 \
   &set::kSumOfProductsF32,       \
   &set::kMaxF32,                 \
   &set::kMinF32,                 \
   &set::kSumF64,                 \
   &set::kSumOfProductsF64},
  const InstructionSet all[] = {
#include "tests/native/kernels/instruction_sets.inc"
  };
  std::vector<InstructionSet> sets;
  for (const InstructionSet& set : all) {
    if (set.cpu.empty() || !x86_processor::CheckCpu(set.cpu.c_str())) sets.push_back(set);
  }
  return sets;
}

class Microkernels : public testing::TestWithParam<InstructionSet> {};
INSTANTIATE_TEST_SUITE_P(Of, Microkernels, testing::ValuesIn(ThoseThatThisCpuRuns()),
                         testing::PrintToStringParamName());

constexpr Threads kOneThread{nullptr, 1};
constexpr Tiling kTiling{96, 384, false};

template <typename T>
std::vector<T> Integers(int64_t count, int least = -3, int most = 3) {
  static std::minstd_rand random;
  std::vector<T> values(count);
  for (T& value : values) value = least + static_cast<int>(random() % (most - least + 1));
  return values;
}

MatmulShape Dense(int64_t m, int64_t n, int64_t k, bool b_is_transposed) {
  return {1, m, n, k, {0, k, 1}, b_is_transposed ? Strides{0, 1, k} : Strides{0, n, 1}, {0, n, 1}};
}

template <typename Sum, typename Left, typename Right>
std::vector<Sum> PlainMatmul(const MatmulShape& shape, const Left* a, const Right* b) {
  std::vector<Sum> c(shape.m * shape.n);
  for (int64_t i = 0; i < shape.m * shape.n; ++i) {
    Sum sum = 0;
    for (int64_t k = 0; k < shape.k; ++k) {
      sum += a[i / shape.n * shape.k + k] * b[k * shape.b.row + i % shape.n * shape.b.column];
    }
    c[i] = sum;
  }
  return c;
}

// Each height of a tile, panels that are full, half full and ragged, and one or more blocks.
void ForEachShape(const std::function<void(const MatmulShape&)>& check) {
  for (const int64_t m : {1, 2, 3, 4, 5, 6, 13}) {
    for (const int64_t n : {1, 4, 16, 39, 64, 83}) {
      for (const int64_t k : {7, 402}) {
        for (const bool is_transposed : {false, true}) {
          SCOPED_TRACE(testing::Message() << m << " " << n << " " << k << " " << is_transposed);
          check(Dense(m, n, k, is_transposed));
        }
      }
    }
  }
}

template <typename T>
void CheckGemm(const GemmMicrokernel& gemm) {
  ForEachShape([&](const MatmulShape& shape) {
    const auto a = Integers<T>(shape.m * shape.k), b = Integers<T>(shape.k * shape.n);
    std::vector<T> c(shape.m * shape.n, 99);
    Matmul(kOneThread, gemm, shape, kTiling, {}, a.data(), b.data(), c.data(), nullptr);
    EXPECT_EQ(c, PlainMatmul<T>(shape, a.data(), b.data()));
  });
}

TEST_P(Microkernels, GemmF32) { CheckGemm<float>(*GetParam().gemm_f32); }
TEST_P(Microkernels, GemmF64) { CheckGemm<double>(*GetParam().gemm_f64); }
TEST_P(Microkernels, GemmS32) { CheckGemm<int32_t>(*GetParam().gemm_s32); }

void AddBiasAndRectify(const void* const* operands, void* tile, size_t row_bytes, size_t, size_t,
                       size_t column, size_t rows, size_t columns) {
  for (size_t i = 0; i < rows * columns; ++i) {
    float& sum = static_cast<float*>(tile)[i / columns * row_bytes / sizeof(float) + i % columns];
    sum = std::max(sum + static_cast<const float*>(operands[0])[column + i % columns], 0.f);
  }
}

TEST_P(Microkernels, GemmAppliesItsEpilogueOnce) {
  ForEachShape([&](const MatmulShape& shape) {
    const auto a = Integers<float>(shape.m * shape.k), b = Integers<float>(shape.k * shape.n),
               bias = Integers<float>(shape.n);
    std::vector<float> c(shape.m * shape.n),
        expected = PlainMatmul<float>(shape, a.data(), b.data());
    for (size_t i = 0; i < c.size(); ++i)
      expected[i] = std::max(expected[i] + bias[i % shape.n], 0.f);
    const void* const operands[] = {bias.data()};
    Matmul(kOneThread, *GetParam().gemm_f32, shape, kTiling, {AddBiasAndRectify, operands},
           a.data(), b.data(), c.data(), nullptr);
    EXPECT_EQ(c, expected);
  });
}

// Each of the last 64 blocks adds 1, which a plain sum of 2^26 would round off.
TEST_P(Microkernels, GemmKeepsWhatALongSumRoundsOff) {
  constexpr int64_t kTerms = 8 + 64;
  std::vector<float> a(kTerms, 1), b(kTerms, 1);
  std::fill_n(b.begin(), 8, 1 << 23);
  float c, total;
  Matmul(kOneThread, *GetParam().gemm_f32, Dense(1, 1, kTerms, false), {1, 1, false}, {}, a.data(),
         b.data(), &c, &total);
  EXPECT_EQ(c, (1 << 26) + 64);
}

template <typename Left, typename Right>
void CheckInt8Matmul(const Int8Microkernel& microkernel, bool has_vnni) {
  const auto check = [&](const MatmulShape& shape) {
    const int64_t m = shape.m, n = shape.n, k = shape.k, quads = (k + 3) / 4;
    const bool is_transposed = shape.b.column != 1, is_signed = std::is_signed_v<Right>;
    const auto a = Integers<Left>(m * k, -128, 127);
    const auto b = Integers<Right>(k * n, -128, 127);
    std::vector<int32_t> workspace(m * (1 + 2 * quads), -1), grouped(quads * n, -1), c(m * n);
    GroupIntoQuads(is_signed, is_transposed, is_transposed ? n : k, is_transposed ? k : n, b.data(),
                   grouped.data());
    Int8Matmul(kOneThread, microkernel, has_vnni, Dense(m, n, quads, is_transposed), kTiling, k,
               is_signed, {}, a.data(), grouped.data(), c.data(), workspace.data());
    EXPECT_EQ(c, PlainMatmul<int32_t>(shape, a.data(), b.data()));
  };
  ForEachShape(check);
  // Several blocks of rows and of terms, with each length of the last quad.
  for (const int64_t k : {1600, 1601, 1602, 1603}) check(Dense(101, 19, k, k % 2));
}

TEST_P(Microkernels, Int8MatmulOfSignedRows) {
  for (const bool has_vnni : {false, x86_processor::HasVnni()}) {
    CheckInt8Matmul<int8_t, int8_t>(*GetParam().int8_s8, has_vnni);
    CheckInt8Matmul<int8_t, uint8_t>(*GetParam().int8_s8, has_vnni);
  }
}
TEST_P(Microkernels, Int8MatmulOfUnsignedRows) {
  CheckInt8Matmul<uint8_t, int8_t>(*GetParam().int8_u8, x86_processor::HasVnni());
  CheckInt8Matmul<uint8_t, uint8_t>(*GetParam().int8_u8, x86_processor::HasVnni());
}

// From the result so far, an element, and its weight or the element of the second operand.
using Fold = double(double, double, double);
double Sum(double result, double x, double) { return result + x; }
double SumOfProducts(double result, double x, double y) { return result + x * y; }
double Max(double result, double x, double) { return std::max(result, x); }
double Min(double result, double x, double) { return std::min(result, x); }

// Along one axis, with one pixel of padding at each end. 40 taps take more than one block.
void CheckWindows(const WindowMicrokernel& microkernel, Fold* fold, double start,
                  bool has_epilogue = false) {
  constexpr int64_t kOutputs = 8;
  for (const int64_t channels : {1, 3, 16, 21}) {
    for (const int64_t taps : {3, 40}) {
      SCOPED_TRACE(testing::Message() << channels << " channels, " << taps << " taps");
      const int64_t pixels = kOutputs + taps - 3;
      const auto image = Integers<float>(pixels * channels, -99, 99),
                 weights = Integers<float>(taps * channels), bias = Integers<float>(channels);
      std::vector<float> result(kOutputs * channels), expected, padded((pixels + 2) * channels);
      for (size_t i = 0; i < result.size(); ++i) {
        double value = start;
        for (int64_t tap = 0; tap < taps; ++tap) {
          const size_t at = i + (tap - 1) * channels;  // It wraps around before the first pixel.
          if (at < image.size())
            value = fold(value, image[at], weights[tap * channels + i % channels]);
        }
        expected.push_back(has_epilogue ? std::max(value + bias[i % channels], 0.0) : value);
      }
      const void* const operands[] = {bias.data()};
      const Window none{1, 1, 1, 1, 0, 1, 1}, window{pixels, kOutputs, taps, 1, 1, 1, 1};
      CombineWindows(kOneThread, microkernel,
                     {1, channels, channels, channels, {none, none, window}},
                     has_epilogue ? Epilogue{AddBiasAndRectify, operands} : Epilogue{},
                     image.data(), weights.data(), result.data(), padded.data(), nullptr);
      EXPECT_EQ(result, expected);
    }
  }
}

TEST_P(Microkernels, Depthwise) {
  CheckWindows(*GetParam().depthwise, SumOfProducts, 0);
  CheckWindows(*GetParam().depthwise, SumOfProducts, 0, /*has_epilogue=*/true);
}
TEST_P(Microkernels, PoolSum) { CheckWindows(*GetParam().pool_sum, Sum, 0); }
TEST_P(Microkernels, PoolMax) { CheckWindows(*GetParam().pool_max, Max, -INFINITY); }
TEST_P(Microkernels, PoolMin) { CheckWindows(*GetParam().pool_min, Min, INFINITY); }

// Rows that are scalars, narrower than a vector and wider, and sums long enough to be halved.
template <typename T>
void CheckReduce(const ReduceMicrokernel& microkernel, Fold* fold, double start) {
  constexpr int64_t kOuter = 2;
  for (const int64_t length : {1, 37, 1603}) {
    for (const int64_t inner : {1, 3, 19}) {
      SCOPED_TRACE(testing::Message() << length << " rows of " << inner);
      const auto first = Integers<T>(kOuter * length * inner, -999, 999),
                 second = Integers<T>(first.size());
      std::vector<T> result(kOuter * inner), expected(result.size(), start);
      for (size_t i = 0; i < first.size(); ++i) {
        T& value = expected[i / (length * inner) * inner + i % inner];
        value = fold(value, first[i], second[i]);
      }
      Reduce(kOneThread, microkernel, kOuter, length, inner, first.data(), second.data(),
             result.data());
      EXPECT_EQ(result, expected);
    }
  }
}

TEST_P(Microkernels, Sum) {
  CheckReduce<float>(*GetParam().sum_f32, Sum, 0);
  CheckReduce<double>(*GetParam().sum_f64, Sum, 0);
}
TEST_P(Microkernels, SumOfProducts) {
  CheckReduce<float>(*GetParam().sum_of_products_f32, SumOfProducts, 0);
  CheckReduce<double>(*GetParam().sum_of_products_f64, SumOfProducts, 0);
}
TEST_P(Microkernels, Max) { CheckReduce<float>(*GetParam().max_f32, Max, -INFINITY); }
TEST_P(Microkernels, Min) { CheckReduce<float>(*GetParam().min_f32, Min, INFINITY); }

TEST_P(Microkernels, MaxAndMinKeepANanWhereverItIs) {
  for (const ReduceMicrokernel* extreme : {GetParam().max_f32, GetParam().min_f32}) {
    for (int at = 0; at < 37; ++at) {
      auto values = Integers<float>(37);
      values[at] = NAN;
      float result = 0;
      Reduce(kOneThread, *extreme, 1, values.size(), 1, values.data(), values.data(), &result);
      EXPECT_TRUE(std::isnan(result)) << at;
    }
  }
}

TEST(PortableFloatMode, RoundsToNearestAndThenRestoresTheCallersMode) {
  volatile float tiny = 1e-10f, inside, after;
  fesetround(FE_UPWARD);
  {
    const portable_processor::FloatMode mode;
    inside = 1 + tiny;
  }
  after = 1 + tiny;
  fesetround(FE_TONEAREST);
  EXPECT_EQ(inside, 1);
  EXPECT_GT(after, 1);
}

TEST(CheckCpu, AgreesWithTheCompiler) {
  EXPECT_EQ(!x86_processor::CheckCpu("x86-64-v3"), !!__builtin_cpu_supports("avx2"));
  EXPECT_EQ(!x86_processor::CheckCpu("x86-64-v4"), !!__builtin_cpu_supports("avx512vl"));
  EXPECT_EQ(x86_processor::HasVnni(), !!__builtin_cpu_supports("avx512vnni"));
  EXPECT_STREQ(x86_processor::CheckCpu("cortex-m4"),
               "the library's `cpu` is not a level of x86-64");
}

}  // namespace
}  // namespace rules_jax::native
