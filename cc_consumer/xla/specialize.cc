#include "cc_consumer/xla/specialize.h"

#include <cctype>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/newer_operations.h"
#include "cc_consumer/xla/undeclared.h"
#include "xla/primitive_util.h"
#include "xla/shape.h"

namespace rules_jax::xla_library {
namespace {

std::string MlirElementType(std::string dtype) {
  if (dtype == "pred") return "i1";
  if (dtype == "c64") return "complex<f32>";
  if (dtype == "c128") return "complex<f64>";
  if (dtype[0] == 's') return "i" + dtype.substr(1);
  if (dtype[0] == 'u') return "ui" + dtype.substr(1);
  for (size_t i = 2; dtype[0] == 'f' && i < dtype.size(); ++i) dtype[i] = std::toupper(dtype[i]);
  return dtype;
}

std::string MlirTensorType(const RjShape& shape) {
  std::string text = "tensor<";
  for (size_t i = 0; i < shape.rank; ++i) text += std::to_string(shape.dims[i]) + "x";
  return text + MlirElementType(shape.dtype) + ">";
}

absl::StatusOr<mlir::func::FuncOp> Main(mlir::ModuleOp module, mlir::MLIRContext& context) {
  const mlir::Attribute name = mlir::parseAttribute({"\"main\"", 6}, &context, {}, nullptr, true);
  mlir::Operation* main = mlir::SymbolTable::lookupSymbolIn(module.operation, {name.storage});
  if (!main || !main->getInherentAttr({"function_type", 13})) {
    return absl::InvalidArgumentError("the module has no function `main`");
  }
  return mlir::func::FuncOp{main};
}

void DescribeTypes(llvm::ArrayRef<mlir::Type> types, bool are_inputs, RjOnShape on_shape,
                   void* context) {
  for (size_t i = 0; i < types.size; ++i) {
    const xla::Shape shape = xla::TypeToShape(types.data[i]);
    std::vector<int64_t> dims;
    for (size_t axis = 0; shape.IsArray() && axis < shape.dimensions().size(); ++axis) {
      dims.push_back(shape.is_dynamic_dimension(axis) ? -1 : shape.dimensions(axis));
    }
    const std::string dtype(
        shape.element_type() == xla::PRIMITIVE_TYPE_INVALID
            ? "unranked or unknown"
            : xla::primitive_util::LowercasePrimitiveTypeName(shape.element_type()));
    const RjShape described{dtype.c_str(), dims.data(), dims.size(), nullptr};
    on_shape(context, are_inputs, &described, /*donated=*/false);
  }
}

auto ParseAnyVersion(std::string_view module, mlir::MLIRContext& context) {
  const std::optional<std::string> older = InOlderOperations(module);
  return xla::ParseMlirModuleString(older ? *older : module, context);
}

}  // namespace

absl::Status DescribeStablehlo(RjBytes module, RjOnShape on_shape, void* context,
                               bool& is_dynamic) {
  mlir::MLIRContext mlir_context(mlir::MLIRContext::Threading::DISABLED);
  auto parsed = ParseAnyVersion(View(module), mlir_context);
  if (!parsed.ok()) return parsed.status();
  ABSL_ASSIGN_OR_RETURN(mlir::func::FuncOp main, Main(parsed->op, mlir_context));
  const mlir::FunctionType type = main.getFunctionType();
  DescribeTypes(type.getInputs(), true, on_shape, context);
  DescribeTypes(type.getResults(), false, on_shape, context);
  is_dynamic = !xla::ValidateStaticShapes(parsed->op).ok();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Specialize(const RjSource& source) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto parsed = ParseAnyVersion(View(source.content), context);
  if (!parsed.ok()) return parsed.status();
  const mlir::ModuleOp module = parsed->op;

  std::vector<std::string> spellings;
  if (source.platform_index >= 0) spellings.push_back("tensor<i32>");
  for (size_t i = 0; i < source.num_inputs; ++i) {
    spellings.push_back(MlirTensorType(source.inputs[i]));
  }
  std::vector<mlir::Type> types;
  for (const std::string& text : spellings) {
    types.push_back(mlir::parseType({text.c_str(), text.size()}, &context, nullptr, true));
    if (!types.back().storage) return absl::InvalidArgumentError("MLIR has no type " + text);
  }

  ABSL_ASSIGN_OR_RETURN(const mlir::func::FuncOp main, Main(module, context));
  const mlir::TypeRange range({types.data(), types.size()});
  if (!mlir::stablehlo::refineArguments(main, range).succeeded) {
    return absl::InvalidArgumentError("the module's parameters are not those of its signature");
  }
  absl::Status status = xla::RefinePolymorphicShapes(module, /*enable_shape_assertions=*/true);
  if (status.ok()) status = xla::ValidateStaticShapes(module);
  if (!status.ok()) {
    // The lines after the first show MLIR's operation and the Python stack.
    const std::string_view cause = status.message().substr(0, status.message().find('\n'));
    return absl::InvalidArgumentError(absl::StrCat("its open sizes do not work out for inputs of (",
                                                   absl::StrJoin(spellings, ", "), "): ", cause));
  }
  return xla::SerializeUsingBytecode(module);
}

}  // namespace rules_jax::xla_library
