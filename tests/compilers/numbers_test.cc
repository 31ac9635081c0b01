// Reading and converting numbers at the limits of their types.
#include <cstdint>
#include <limits>

#include "cc_consumer/formats/literal.h"
#include "tests/support/results.h"

namespace {

using rules_jax::DType;
using rules_jax::ParseLiteral;
using rules_jax::Tensor;

std::string Reprinted(const std::string& text, DType dtype) {
  return Value(ParseLiteral(text, dtype)).ToString();
}

double Double(const std::string& text) {
  return *Value(ParseLiteral(text, DType::kF64)).data<double>();
}

TEST(Numbers, DoublesAreRoundedAsTheCompilerRoundsThem) {
  EXPECT_EQ(Double("0.1"), 0.1);
  EXPECT_EQ(Double("-001.2500E+2"), -125);
  EXPECT_EQ(Double(".5e-3"), .5e-3);
  EXPECT_EQ(Double("100."), 100);
  EXPECT_EQ(Double("9007199254740993"), 0x1p53);
  EXPECT_EQ(Double("9007199254740993." + std::string(800, '0') + "1"), 0x1p53 + 2);
  EXPECT_EQ(Double("0." + std::string(500, '0') + "3e501"), 3);
  EXPECT_EQ(Double("1.7976931348623157e308"), std::numeric_limits<double>::max());
  EXPECT_EQ(Double("5e-324"), std::numeric_limits<double>::denorm_min());
  EXPECT_EQ(Reprinted("[-0.0, 0e99999999999999999999, -Infinity, INF, NaN]", DType::kF64),
            "[-0, 0, -inf, inf, nan]");
}

TEST(Numbers, WhatIsNoDoubleIsRefused) {
  for (const char* text : {"1e309", "1e-400", "1e99999999999999999999", "1+1e309j", "1e309j"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text, DType::kC128), "does not fit in c128")) << text;
  }
  for (const char* text : {"", ".", "-", "e5", "1e", "1e+", "0x10", "1.2.3", "--1"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text, DType::kF64), "expected")) << text;
  }
}

TEST(Numbers, EveryBitOfAnIntegerSurvives) {
  const std::string s64 = "[-9223372036854775808, -9007199254740993, 9223372036854775807]";
  const std::string u64 = "[18446744073709551615, 18446744073709550593, 9223372036854775809]";
  EXPECT_EQ(Reprinted(s64, DType::kS64), s64);
  EXPECT_EQ(Reprinted(u64, DType::kU64), u64);
  EXPECT_EQ(Reprinted("[1e19, 1.50e1, -0]", DType::kU64), "[10000000000000000000, 15, 0]");
  const int64_t largest = INT64_MAX;
  EXPECT_EQ(Value(Tensor::View(&largest, {}).ToVector<uint64_t>())[0], uint64_t{INT64_MAX});
}

TEST(Numbers, AnIntegerThatIsOffByOneDoesNotFit) {
  for (const char* text : {"9223372036854775808", "-9223372036854775809", "nan", "inf"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text, DType::kS64), "does not fit in s64")) << text;
  }
  for (const char* text : {"18446744073709551616", "-1", "2e19", "1.00000000000000000000001"}) {
    EXPECT_TRUE(FailsWith(ParseLiteral(text, DType::kU64), "does not fit in u64")) << text;
  }
  const uint64_t odd = (uint64_t{1} << 53) + 1;
  const double two_to_64 = 0x1p64;
  for (const DType dtype : {DType::kF64, DType::kC128}) {
    EXPECT_TRUE(FailsWith(Tensor::View(&odd, {}).ConvertTo(dtype), "9007199254740993 at []"));
  }
  EXPECT_TRUE(FailsWith(Tensor::View(&two_to_64, {}).ConvertTo(DType::kU64), "does not fit"));
}

}  // namespace
