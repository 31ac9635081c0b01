// This file is compiled and linked with -ffast-math, as a user's may be. It compares bits and text,
// because its own floating-point comparisons mean little.
#include <cmath>
#include <cstring>
#include <sstream>

#include "cc_consumer/formats/file.h"
#include "cc_consumer/formats/literal.h"
#include "cc_consumer/formats/npy_writer.h"
#include "cc_consumer/program.h"
#include "cc_consumer/runner/program_tool.h"
#include "tests/support/results.h"

namespace rules_jax {

// The linker now has copies of these that know nothing of NaN, infinity or -0.
bool UseInlineFunctions(double x) {
  return std::isnan(x) || std::isinf(x) || std::isfinite(x) || std::signbit(x);
}

namespace {

constexpr char kProgram[] = "tests/compilers/denormal_hlo.txt";

template <typename Bits>
Bits FirstBits(const Tensor& tensor) {
  Bits bits;
  std::memcpy(&bits, tensor.bytes(), sizeof bits);
  return bits;
}

class FastMath : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(FlushesDenormals()); }
  void TearDown() override { EXPECT_TRUE(FlushesDenormals()) << "the mode was not restored"; }

  static bool FlushesDenormals() {
    volatile float value = 0x1p-126f;
    value = value / 2;
    return value * 4 == 0;
  }

  // What hlo_runner prints to standard error.
  static std::string Complaint(const std::vector<std::string>& arguments) {
    std::ostringstream out, error;
    const int status = runner::Execute(runner::ProgramTool(), arguments, out, error);
    EXPECT_EQ(status != 0, !error.str().empty());
    return error.str();
  }

  static std::string Compare(const std::string& x, const std::string& constant,
                             const std::string& root) {
    for (const auto& [name, text] : {std::pair("constant", constant), std::pair("root", root)}) {
      const std::string npy = Value(SerializeNpy(Value(ParseLiteral(text, DType::kF32))));
      EXPECT_TRUE(IsOk(WriteFileAtomically(testing::TempDir() + "out." + name + ".npy", npy)));
    }
    return Complaint({kProgram, "x=" + x, "--expect_dir=" + testing::TempDir()});
  }
};

TEST_F(FastMath, LiteralsAndPrintingKeepSpecialValues) {
  EXPECT_EQ(FirstBits<uint32_t>(Value(ParseLiteral("1e-45", DType::kF32))), 1u);
  EXPECT_EQ(FirstBits<uint64_t>(Value(ParseLiteral("5e-324", DType::kF64))), 1u);
  EXPECT_EQ(Value(ParseLiteral("[1e-45, -0, nan, -inf]", DType::kF32)).ToString(),
            "[1e-45, -0, nan, -inf]");
  EXPECT_EQ(Value(ParseLiteral("[-0, nan, -inf]", DType::kF16)).ToString(), "[-0, nan, -inf]");
}

TEST_F(FastMath, ConversionsKeepDenormalsAndTheirChecks) {
  const uint32_t denormal = 1 << 16;
  const Tensor tensor = Tensor::View(DType::kF32, &denormal, {});
  EXPECT_EQ(FirstBits<uint16_t>(Value(tensor.ConvertTo(DType::kBF16))), 1);
  EXPECT_EQ(FirstBits<uint64_t>(Value(tensor.ConvertTo(DType::kF64))), uint64_t{1023 - 133} << 52);
  EXPECT_TRUE(FailsWith(tensor.ConvertTo(DType::kS32), "does not fit"));
  EXPECT_TRUE(FailsWith(ParseLiteral("1e39", DType::kF32), "does not fit"));
  EXPECT_TRUE(FailsWith(ParseLiteral("nan", DType::kS32), "does not fit"));
}

TEST_F(FastMath, AProgramKeepsItsDenormalConstant) {
  const Program program = Value(Program::FromFile(kProgram));
  const auto outputs = Value(program.Run({Value(ParseLiteral("[4, -1]", DType::kF32))}));
  EXPECT_EQ(FirstBits<uint32_t>(outputs[0]), 1u);
  EXPECT_EQ(outputs[1].ToString(), "[2, nan]");
}

TEST_F(FastMath, TheComparisonSeesNanAndDenormals) {
  const std::string tiny = "[1e-45, 1e-45]";
  EXPECT_EQ(Compare("[4, -1]", tiny, "[2, nan]"), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "it is nan, expected 1",
                      Compare("[4, -1]", tiny, "[2, 1]"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "it is 1, expected inf",
                      Compare("[4, 1]", tiny, "[2, inf]"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "it is 1e-45, expected 0",
                      Compare("[4, 1]", "[0, 0]", "[2, 1]"));
}

TEST_F(FastMath, StopAtNanStops) {
  EXPECT_EQ(Complaint({kProgram, "x=[4, 1]", "--stop_at_nan"}), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "sqrt gives nan at [1]",
                      Complaint({kProgram, "x=[4, -1]", "--stop_at_nan"}));
}

}  // namespace
}  // namespace rules_jax
