// Classes and functions that the wheel exports, declared by hand. The wheel has MLIR's headers, but
// not the headers of LLVM that they include.
//
// The linker checks only names and parameter types. //tests/pins:declarations_test compares return
// types and data members with the wheel's headers, and //tests/pins:mlir_test calls the functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace llvm {
class StringRef {
 public:
  const char* data;
  size_t size;
};
template <typename T>
class ArrayRef {
 public:
  const T* data;
  size_t size;
};
struct LogicalResult {
  bool succeeded;
};
}  // namespace llvm

namespace mlir {
class Attribute {
 public:
  void* storage;
};
class StringAttr {
 public:
  void* storage;
};
class Operation {
 public:
  std::optional<Attribute> getInherentAttr(llvm::StringRef name);
  void erase();
};
class MLIRContext {
 public:
  enum class Threading { DISABLED, ENABLED };
  explicit MLIRContext(Threading threading);
  ~MLIRContext();

 private:
  [[maybe_unused]] void* room_[8];  // The real class holds one pointer.
};
class ModuleOp {
 public:
  Operation* operation;
};
template <typename Op>
class OwningOpRef {
 public:
  OwningOpRef(OwningOpRef&& other) : op(other.op) { other.op = {}; }
  ~OwningOpRef() {
    if (op.operation) op.operation->erase();
  }
  Op op;
};
class SymbolTable {
 public:
  static Operation* lookupSymbolIn(Operation* module, StringAttr name);
};
class Type {
 public:
  void* storage;
};
class FunctionType {
 public:
  llvm::ArrayRef<Type> getInputs() const;
  llvm::ArrayRef<Type> getResults() const;
  void* storage;
};
class TypeRange {
 public:
  explicit TypeRange(llvm::ArrayRef<Type> types);

 private:
  [[maybe_unused]] void* base_;
  [[maybe_unused]] ptrdiff_t count_;
};
Attribute parseAttribute(llvm::StringRef text, MLIRContext* context, Type type, size_t* read,
                         bool null_terminated);
Type parseType(llvm::StringRef text, MLIRContext* context, size_t* read, bool null_terminated);
namespace func {
class FuncOp {
 public:
  FunctionType getFunctionType();
  Operation* operation;
};
}  // namespace func
namespace stablehlo {
llvm::LogicalResult refineArguments(func::FuncOp function, TypeRange types);
}  // namespace stablehlo
}  // namespace mlir

struct XLA_FFI_Api;

namespace tsl {
class Executor;
}

namespace xla {
namespace cpu {
tsl::Executor* GetCpuCompilationThreadPool();
}
namespace ffi {
const XLA_FFI_Api* GetXlaFfiApi();
}
class HloModuleProto;
class HloProto;
class Shape;
class XlaComputation;
Shape TypeToShape(mlir::Type type);
absl::Status ParseMlirModuleStringAndConvertToXlaComputation(std::string_view module,
                                                             XlaComputation& computation,
                                                             bool use_tuple_args,
                                                             bool return_tuple);
absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> ParseMlirModuleString(std::string_view module,
                                                                        mlir::MLIRContext& context);
absl::Status ExportShardyForHloRoundTrip(mlir::ModuleOp module);
absl::Status ConvertStablehloWithManyArgsToHloProto(mlir::ModuleOp module, HloProto* hlo,
                                                    bool use_tuple_args);
absl::Status RefinePolymorphicShapes(mlir::ModuleOp module, bool enable_shape_assertions);
absl::Status ValidateStaticShapes(mlir::ModuleOp module);
// No header declares this one.
absl::StatusOr<std::string> SerializeUsingBytecode(mlir::ModuleOp module);
absl::StatusOr<std::string> SerializeUsingVersionedStablehlo(mlir::ModuleOp module,
                                                             std::string_view version,
                                                             bool in_place,
                                                             bool allow_mixed_serialization);
absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> ConvertHloToStablehlo(
    mlir::MLIRContext& context, const HloModuleProto* module);
}  // namespace xla

namespace tensorflow {
struct XlaDeviceFlags;
XlaDeviceFlags* GetXlaDeviceFlags();
}  // namespace tensorflow
