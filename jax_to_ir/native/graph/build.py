"""Makes new operations. Each takes the location of what it comes to replace."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.operations import Array, Computation, Operation, Type
from jax_to_ir.native.graph.rewriting import computation_of
from jax_to_ir.native.graph.views import Digit, Digits
from jax_to_ir.signature.dtypes import to_numpy


def row_major(dtype: str, shape: Sequence[int]) -> Type:
    return Type(dtype, tuple(shape), tuple(range(len(shape))))


def operation(opcode: str, result: Type, *operands: Operation, **fields: Any) -> Operation:
    return Operation(opcode, opcode, *result, operands=operands, **fields)


def parameter(number: int, of_type: Type) -> Operation:
    return operation("parameter", of_type, parameter=number)


def constant(value: Array | float, dtype: str) -> Operation:
    array = np.asarray(value, to_numpy(dtype))
    return operation("constant", row_major(dtype, array.shape), value=array)


def size(value: int, dtype: str) -> Operation:
    """A size as a scalar. Any computation can name one."""
    if not sizes.is_symbolic(value):
        return constant(value, dtype)
    return operation("size", Type(dtype), attributes={"size": value})


def filled(like: Operation, value: Array | float) -> Operation:
    return broadcast(constant(value, like.dtype), like.shape)


def apply(opcode: str, *operands: Operation) -> Operation:
    """An elementwise operation with the type of its last operand."""
    return operation(opcode, row_major(operands[-1].dtype, operands[-1].shape), *operands)


def compare(a: Operation, direction: str, b: Operation) -> Operation:
    attributes = {"comparison_direction": direction}
    return operation("compare", row_major("pred", a.shape), a, b, attributes=attributes)


def converted(value: Operation, dtype: str) -> Operation:
    if value.dtype == dtype:
        return value
    return operation("convert", row_major(dtype, value.shape), value)


def reshaped(value: Operation, shape: Sequence[int]) -> Operation:
    if value.shape == tuple(shape):
        return value
    return operation("reshape", row_major(value.dtype, shape), value)


def transposed(value: Operation, order: Sequence[int]) -> Operation:
    if list(order) == sorted(order):
        return value
    result = row_major(value.dtype, [value.shape[axis] for axis in order])
    return operation("transpose", result, value, dimensions=tuple(order))


def broadcast(value: Operation, shape: Sequence[int], axes: Sequence[int] = ()) -> Operation:
    """`axes` are those of the result that `value` has."""
    if len(axes) == len(shape):
        return value
    return operation("broadcast", row_major(value.dtype, shape), value, dimensions=tuple(axes))


def rearranged(value: Operation, digits: Digits) -> Operation:
    """The elements of `value` at those places, with an axis for each digit."""
    kept = [digit for digit in digits if digit.stride]
    in_memory = sorted(kept, key=Digit.magnitude, reverse=True)
    if kept != in_memory:
        value = reshaped(value, [digit.size for digit in in_memory])
        value = transposed(value, list(map(in_memory.index, kept)))
    if len(kept) == len(digits):
        return value
    axes = [axis for axis, digit in enumerate(digits) if digit.stride]
    value = reshaped(value, [digit.size for digit in kept])
    return broadcast(value, [digit.size for digit in digits], axes)


def sliced(value: Operation, spans: Sequence[tuple[int, int]]) -> Operation:
    """From a start to a limit along each axis."""
    result = row_major(value.dtype, [limit - start for start, limit in spans])
    if result.shape == value.shape:
        return value
    described = [{"start": start, "limit": limit, "stride": 1} for start, limit in spans]
    return operation("slice", result, value, attributes={"slice_dimensions": described})


def padded(value: Operation, filler: Operation, edges: Sequence[tuple[int, int]]) -> Operation:
    """With that many elements before and after, along each axis. A negative number crops."""
    spans = (
        (max(-low, 0), n + min(high, 0)) for n, (low, high) in zip(value.shape, edges, strict=True)
    )
    edges_and_gaps = [(max(low, 0), max(high, 0), 0) for low, high in edges]
    return dilated(sliced(value, list(spans)), filler, edges_and_gaps)


def dilated(value: Operation, filler: Operation, edges: Sequence[Sequence[int]]) -> Operation:
    """With that many elements before, after and between, along each axis."""
    if not any(map(any, edges)):
        return value
    shape = [
        sizes.maximum(length + (length - 1) * gap, 0) + low + high
        for length, (low, high, gap) in zip(value.shape, edges, strict=True)
    ]
    keys = ("edge_padding_low", "edge_padding_high", "interior_padding")
    axes = [{key: n for key, n in zip(keys, each, strict=True) if n} for each in edges]
    attributes = {"padding_config": {"dimensions": axes}}
    return operation("pad", row_major(value.dtype, shape), value, filler, attributes=attributes)


def function(body: Callable[..., Operation], *types: Type) -> Computation:
    parameters = [parameter(number, each) for number, each in enumerate(types)]
    return computation_of(body(*parameters), parameters)


def called(body: Computation, *arguments: Operation) -> Operation:
    return operation("call", body[-1].type, *arguments, computations=(body,))


def reduced(value: Operation, axes: Sequence[int], opcode: str = "add") -> Operation:
    """Starting from zero."""
    scalar = Type(value.dtype)
    return operation(
        "reduce",
        row_major(value.dtype, [n for axis, n in enumerate(value.shape) if axis not in axes]),
        value,
        constant(0, value.dtype),
        dimensions=tuple(axes),
        computations=(function(lambda a, b: apply(opcode, a, b), scalar, scalar),),
    )


def tuple_of(*values: Operation) -> Operation:
    return operation("tuple", Type("tuple", elements=tuple(v.type for v in values)), *values)


def elements_of(value: Operation) -> list[Operation]:
    return [
        operation("get-tuple-element", each, value, attributes={"tuple_index": i} if i else {})
        for i, each in enumerate(value.elements)
    ]


def behind_barrier(value: Operation) -> Operation:
    """The same value, which XLA cannot see through. It costs only the fusion that it prevents."""
    return operation("opt-barrier", value.type, value)
