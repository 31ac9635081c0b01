// Calls what cc_consumer/xla/undeclared.h declares. This covers what declarations_test.py cannot
// read in the wheel: LLVM's classes, the base of TypeRange, and SerializeUsingBytecode.
#include <algorithm>
#include <new>
#include <vector>

#include "cc_consumer/xla/undeclared.h"
#include "gtest/gtest.h"

namespace {

constexpr char kModule[] = R"(
  func.func @main(%x: tensor<?xf32>, %y: tensor<3xi32>) -> tensor<3xi32> {
    return %y : tensor<3xi32>
  })";

llvm::StringRef Ref(std::string_view text) { return {text.data(), text.size()}; }

// Whether the library's constructor writes past the size that we declare.
template <typename T, typename Argument>
bool ConstructorOverruns(Argument argument) {
  constexpr unsigned char kUntouched = 0xA5;
  std::vector<unsigned char> memory(sizeof(T) + 4096, kUntouched);
  (new (memory.data()) T(argument))->~T();
  return std::any_of(memory.begin() + sizeof(T), memory.end(),
                     [](unsigned char byte) { return byte != kUntouched; });
}

class UndeclaredTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(module_.ok()) << module_.status();
    ASSERT_NE(Find("main"), nullptr) << "StringRef, StringAttr or lookupSymbolIn has changed";
  }

  mlir::Type Type(std::string_view text) {
    return mlir::parseType(Ref(text), &context_, nullptr, false);
  }
  mlir::Operation* Find(const std::string& name) {
    const auto symbol = mlir::parseAttribute(Ref('"' + name + '"'), &context_, {}, nullptr, false);
    return mlir::SymbolTable::lookupSymbolIn(module_->op.operation, {symbol.storage});
  }
  mlir::func::FuncOp Main() { return {Find("main")}; }
  bool Refine(const std::vector<mlir::Type>& types) {
    const mlir::TypeRange range({types.data(), types.size()});
    return mlir::stablehlo::refineArguments(Main(), range).succeeded;
  }

  mlir::MLIRContext context_{mlir::MLIRContext::Threading::DISABLED};
  absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> module_ =
      xla::ParseMlirModuleString(kModule, context_);
};

TEST_F(UndeclaredTest, MlirContextFitsItsDeclaredSize) {
  EXPECT_FALSE(ConstructorOverruns<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED));
}

TEST_F(UndeclaredTest, TypeRangeFitsItsDeclaredSize) {
  const mlir::Type type = Type("f32");
  EXPECT_FALSE(ConstructorOverruns<mlir::TypeRange>(llvm::ArrayRef<mlir::Type>{&type, 1}));
}

TEST_F(UndeclaredTest, StringRefIsAPointerAndASize) {
  EXPECT_NE(Type("f32").storage, nullptr);
  EXPECT_EQ(Type(std::string_view("f32x", 3)).storage, Type("f32").storage);
  EXPECT_NE(Type("i32").storage, Type("f32").storage);
}

TEST_F(UndeclaredTest, ArrayRefIsAPointerAndASize) {
  const mlir::FunctionType type = Main().getFunctionType();
  ASSERT_EQ(type.getInputs().size, 2u);
  ASSERT_EQ(type.getResults().size, 1u);
  EXPECT_EQ(type.getInputs().data[0].storage, Type("tensor<?xf32>").storage);
  EXPECT_EQ(type.getResults().data[0].storage, Type("tensor<3xi32>").storage);
}

TEST_F(UndeclaredTest, LookupsSayWhatIsMissing) {
  EXPECT_EQ(Find("other"), nullptr);
  EXPECT_TRUE(Find("main")->getInherentAttr(Ref("function_type")).has_value());
  EXPECT_FALSE(Find("main")->getInherentAttr(Ref("other")).has_value());
}

TEST_F(UndeclaredTest, LogicalResultIsTrueForSuccess) {
  EXPECT_FALSE(Refine({Type("tensor<5xf32>")}));
  EXPECT_TRUE(Refine({Type("tensor<5xf32>"), Type("tensor<3xi32>")}));
  EXPECT_EQ(Main().getFunctionType().getInputs().data[0].storage, Type("tensor<5xf32>").storage);
}

TEST_F(UndeclaredTest, SerializeUsingBytecodeReturnsTheBytes) {
  const absl::StatusOr<std::string> bytes = xla::SerializeUsingBytecode(module_->op);
  ASSERT_TRUE(bytes.ok()) << bytes.status();
  EXPECT_EQ(bytes->substr(0, 4), "ML\xefR");
  EXPECT_TRUE(xla::ParseMlirModuleString(*bytes, context_).ok());
}

}  // namespace
