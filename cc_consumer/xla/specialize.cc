#include "cc_consumer/xla/specialize.h"

#include <cctype>
#include <vector>

#include "cc_consumer/xla/executable.h"
#include "cc_consumer/xla/undeclared.h"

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

}  // namespace

absl::StatusOr<std::string> Specialize(const RjSource& source) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto parsed = xla::ParseMlirModuleString(View(source.content), context);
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

  mlir::Operation* main = mlir::SymbolTable(module.operation).lookup({"main", 4});
  if (!main) return absl::InvalidArgumentError("the module has no function `main`");
  const mlir::TypeRange range({types.data(), types.size()});
  if (!mlir::stablehlo::refineArguments({main}, range).succeeded) {
    return absl::InvalidArgumentError("the module's parameters are not those of its signature");
  }
  absl::Status status = xla::RefinePolymorphicShapes(module, /*enable_shape_assertions=*/true);
  if (status.ok()) status = xla::ValidateStaticShapes(module);
  if (!status.ok()) return status;
  return xla::SerializeUsingBytecode(module);
}

}  // namespace rules_jax::xla_library
