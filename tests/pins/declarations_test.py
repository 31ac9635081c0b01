"""What cc_consumer/xla restates by hand must agree with the text of the wheel's headers.

Those headers cannot be compiled, because they include LLVM's, which the wheel lacks.
"""

import mmap
import re

import pytest

from tests.pins.sources import WHEEL, XLA_LIBRARY, code_of, enclosed

MLIR = "external/llvm-project/mlir/include/mlir/"
UNDECLARED = code_of(XLA_LIBRARY / "undeclared.h")

FUNCTION_HEADERS = {
    "ConvertHloToStablehlo": "xla/hlo/translate/stablehlo.h",
    "ConvertStablehloWithManyArgsToHloProto": "xla/hlo/translate/stablehlo.h",
    "ExportShardyForHloRoundTrip": "xla/pjrt/mlir_to_hlo.h",
    "GetCpuCompilationThreadPool": "xla/service/cpu/cpu_compiler.h",
    "GetXlaDeviceFlags": "tensorflow/compiler/jit/flags.h",
    "GetXlaFfiApi": "xla/ffi/ffi.h",
    "ParseMlirModuleString": "xla/pjrt/mlir_to_hlo.h",
    "ParseMlirModuleStringAndConvertToXlaComputation": "xla/pjrt/mlir_to_hlo.h",
    "RefinePolymorphicShapes": "xla/python/refine_polymorphic_shapes.h",
    "SerializeUsingVersionedStablehlo": "xla/pjrt/mlir_to_hlo.h",
    "TypeToShape": "xla/hlo/translate/mhlo_to_hlo/type_to_shape.h",
    "ValidateStaticShapes": "xla/python/refine_polymorphic_shapes.h",
    "erase": MLIR + "IR/Operation.h",
    "getFunctionType": MLIR + "Dialect/Func/IR/FuncOps.h.inc",
    "getInherentAttr": MLIR + "IR/Operation.h",
    "getInputs": MLIR + "IR/BuiltinTypes.h.inc",
    "getResults": MLIR + "IR/BuiltinTypes.h.inc",
    "lookupSymbolIn": MLIR + "IR/SymbolTable.h",
    "parseAttribute": MLIR + "AsmParser/AsmParser.h",
    "parseType": MLIR + "AsmParser/AsmParser.h",
    "refineArguments": "external/stablehlo/stablehlo/transforms/StablehloRefineShapes.h",
}
# mlir_test.cc calls these instead.
WITHOUT_HEADER = {"SerializeUsingBytecode"}


def header(path):
    return code_of(WHEEL / "include" / path)


def normalized(code):
    return re.sub(r"(::)?\b(llvm|mlir|xla)::|\s", "", code)


def return_types(code, function):
    """One for each overload."""
    found = re.findall(rf"^ *([\w:<> ]+?[\s*]+){function}\(", code, re.MULTILINE)
    return {normalized(text) for text in found}


def data_members(code, name):
    body = enclosed(code, re.search(rf"(class|struct) {name} \{{", code).end() - 1)
    assert "virtual" not in body
    while "{" in body:
        body = re.sub(r"\{[^{}]*\}", ";", body)
    statements = re.sub(r"(public|protected|private):", "", body).split(";")
    is_other = re.compile(r"[()]|\b(using|friend|static|enum|class|struct)\b|^\s*$").search
    return [" ".join(text.split()) for text in statements if not is_other(text)]


def test_every_function_of_undeclared_h_is_checked():
    declared = set(re.findall(r"^ *(?!explicit)[\w:<> ]*[\w>*] (\w+)\(", UNDECLARED, re.MULTILINE))
    constructors = {"MLIRContext", "TypeRange"}
    assert declared - constructors == FUNCTION_HEADERS.keys() | WITHOUT_HEADER


@pytest.mark.parametrize("function", FUNCTION_HEADERS)
def test_undeclared_h_has_the_return_type_of(function):
    (ours,) = return_types(UNDECLARED, function)
    assert ours in return_types(header(FUNCTION_HEADERS[function]), function)


@pytest.mark.parametrize(
    ("name", "path", "member"),
    [
        ("Attribute", "IR/Attributes.h", "ImplType *impl"),  # The base of StringAttr.
        ("MLIRContext", "IR/MLIRContext.h", "const std::unique_ptr<MLIRContextImpl> impl"),
        ("OpState", "IR/OpDefinition.h", "Operation *state"),  # The base of ModuleOp and FuncOp.
        ("OwningOpRef", "IR/OwningOpRef.h", "OpTy op"),
        ("Type", "IR/Types.h", "ImplType *impl"),  # The base of FunctionType.
    ],
)
def test_the_class_holds_one_pointer_as_undeclared_h_says(name, path, member):
    assert data_members(header(MLIR + path), name) == [member]


def test_undeclared_h_has_the_values_of_threading():
    (ours,) = re.findall(r"enum class Threading.*", UNDECLARED)
    assert ours in header(MLIR + "IR/MLIRContext.h")


def test_xla_names_h_has_the_name_of_the_parallel_task_assigner():
    (ours,) = re.findall(
        r'kParallelTaskAssigner\[\] = (".*")', code_of(XLA_LIBRARY / "xla_names.h")
    )
    assert f"return {ours};" in header("xla/service/cpu/parallel_task_assignment.h")


def test_trace_cc_has_the_prefix_of_the_event_that_ends_a_kernel():
    """No header has it, so this looks for XLA's format string."""
    (ours,) = re.findall(r'ConsumePrefix\(&name, "(.*)"', code_of(XLA_LIBRARY / "execute/trace.cc"))
    with (
        (WHEEL / "libtensorflow_cc.so.2").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library,
    ):
        assert library.find(f"\0{ours}%s\0".encode()) >= 0
