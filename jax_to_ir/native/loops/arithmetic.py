"""The nodes for one element of an elementwise operation. A type that they cannot compute in is
only moved, as an unsigned integer of its width."""

import functools
from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.fusion import chains, tile_functions
from jax_to_ir.native.graph.operations import Computation, Operation
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.native.plan import loops
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.signature.dtypes import bits_of, to_numpy

_ON_C64 = ("complex", "imag", "real")


def has_arithmetic(dtype: str) -> bool:
    return chains.computed_type(dtype) in loops.OPCODES


def stored_type(dtype: str) -> str:
    return dtype if has_arithmetic(dtype) else f"u{bits_of(dtype)}"


def node_type(dtype: str) -> str:
    return chains.computed_type(stored_type(dtype))


def is_computable(operation: Operation) -> bool:
    dtypes = [each.dtype for each in (*operation.operands, operation)]
    if operation.opcode == "select" or (operation.opcode in _ON_C64 and "c64" in dtypes):
        return True
    if operation.opcode == "bitcast-convert":
        return bits_of(dtypes[0]) == bits_of(dtypes[1])
    opcode = "maximum" if operation.opcode == "clamp" else operation.opcode
    return all(map(has_arithmetic, dtypes)) and opcode in loops.OPCODES[node_type(dtypes[0])]


def number(value: float, dtype: str) -> Node:
    return Node("constant", dtype, detail=np.asarray(value, to_numpy(dtype)).tobytes())


def of_constant(constant: Operation) -> Node | None:
    """Of one that has a single element of up to 64 bits."""
    if constant.value is None or constant.size != 1 or not 8 <= bits_of(constant.dtype) <= 64:
        return None
    value = constant.value if constant.literal is None else constant.literal
    return Node("constant", node_type(constant.dtype), detail=value.tobytes())


def node(opcode: str, *operands: Node) -> Node:
    return Node(opcode, operands[-1].dtype, operands)


def compared(a: Node, direction: str, b: Node) -> Node:
    return Node("compare", "pred", (a, b), direction)


def converted(value: Node, dtype: str) -> Node:
    return value if value.dtype == dtype else Node("convert", dtype, (value,))


def applied(operation: Operation, operands: Sequence[Node]) -> Node:
    match operation.opcode:
        case "select":
            return Node("select", node_type(operation.dtype), tuple(operands))
        case "bitcast-convert":
            return _from_bits(_bits(operands[0], operation.operands[0].dtype), operation.dtype)
        case "real":
            return _from_bits(converted(operands[0], "u32"), "f32")
        case "imag":
            high = node("shift-right-logical", operands[0], number(32, "u64"))
            return _from_bits(converted(high, "u32"), "f32")
        case "complex":
            real, imaginary = (converted(_bits(each, "f32"), "u64") for each in operands)
            return node("or", real, node("shift-left", imaginary, number(32, "u64")))
    if operation.compares_totally:
        dtype = node_type(operation.operands[0].dtype)
        operands = [_in_total_order(each, bits_of(dtype)) for each in operands]
    return tile_functions.applied(operation, list(operands))


def called(holder: Operation, body: Computation, arguments: Sequence[Node]) -> list[Node]:
    """The results of the function of scalars that a reduction, a scatter or a sort calls."""

    @functools.cache
    def of(value: Operation) -> Node:
        if value.parameter is not None:
            return arguments[value.parameter]
        if value.opcode in ("broadcast", "reshape") and value.size == 1:
            return of(value.operands[0])
        if constant := of_constant(value):
            return constant
        if not value.operands or not is_computable(value):
            raise refusal(holder, f"a `{holder.opcode}` by `{value.opcode}` in {value.dtype}")
        return applied(value, list(map(of, value.operands)))

    return list(map(of, body[-1].operands if body[-1].opcode == "tuple" else body[-1:]))


def _bits(value: Node, dtype: str) -> Node:
    bits = Node("bitcast-convert", f"u{bits_of(node_type(dtype))}", (value,))
    is_widened = dtype == "bf16"
    return (
        converted(node("shift-right-logical", bits, number(16, "u32")), "u16")
        if is_widened
        else bits
    )


def _from_bits(bits: Node, dtype: str) -> Node:
    if dtype == "bf16":
        bits = node("shift-left", converted(bits, "u32"), number(16, "u32"))
    return Node("bitcast-convert", node_type(dtype), (bits,))


def _in_total_order(value: Node, bits: int) -> Node:
    """Of two negative floats, that with the larger bits is the less."""
    signed = Node("bitcast-convert", dtype := f"s{bits}", (value,))
    signs = node("shift-right-arithmetic", signed, number(bits - 1, dtype))
    return node("xor", signed, node("and", signs, number((1 << bits - 1) - 1, dtype)))
