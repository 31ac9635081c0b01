"""The integers that a function computes from the sizes of its arrays, such as its other shapes."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.operations import Array, Operation
from jax_to_ir.native.graph.sizes import UndecidedError
from jax_to_ir.signature.dtypes import to_numpy

# A padding has two for each axis.
_MOST_ELEMENTS = 128
_DTYPES = ("pred", "s32", "s64", "u32", "u64")
_COMPARISONS: dict[str, Callable[[int], bool]] = {
    "EQ": lambda difference: difference >= 0 and difference <= 0,
    "NE": lambda difference: difference < 0 or difference > 0,
    "GE": lambda difference: difference >= 0,
    "GT": lambda difference: difference > 0,
    "LE": lambda difference: difference <= 0,
    "LT": lambda difference: difference < 0,
}
_ELEMENTWISE: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "clamp": lambda low, value, high: sizes.minimum(sizes.maximum(value, low), high),
    "convert": lambda value: value,
    "maximum": sizes.maximum,
    "minimum": sizes.minimum,
    "multiply": operator.mul,
    "negate": operator.neg,
    "select": lambda condition, a, b: a if condition else b,
    "subtract": operator.sub,
}

# How jax.numpy spells `a // b` and `a % b`, whose parts are no polynomials.
_QUOTIENT, _REST = ("divide", "a", "b"), ("remainder", "a", "b")
_SIGNS_DIFFER = ("NE", ("sign", "a"), ("sign", "b"))
_ONE_IS_NEGATIVE = ("NE", ("LT", _REST, 0), ("LT", "b", 0))
_DIVISIONS = {
    operator.floordiv: (
        *("select", ("and", _SIGNS_DIFFER, ("NE", _REST, 0))),
        *(("subtract", _QUOTIENT, 1), _QUOTIENT),
    ),
    operator.mod: (
        "select",
        ("and", _ONE_IS_NEGATIVE, ("NE", _REST, 0)),
        ("add", _REST, "b"),
        _REST,
    ),
}


def value_of(operation: Operation, known: Mapping[Operation, Array]) -> Array | None:
    """An array of objects, which has None for each element that is not known."""
    if operation.dtype not in _DTYPES or sizes.is_symbolic(*operation.shape):
        return None
    if operation.size > _MOST_ELEMENTS or len(operation.shape) > 2:
        return None
    if operation.value is not None:
        return operation.value.astype(object)
    if operation.opcode == "size":
        return np.array(operation.attributes["size"], object)
    if not any(each in known for each in operation.operands) and operation.opcode != "select":
        return None
    if any(sizes.is_symbolic(*each.shape) for each in operation.operands):
        return None
    if not all(len(each.shape) <= 2 and each.size <= _MOST_ELEMENTS for each in operation.operands):
        return None
    arrays = [known[o] if o in known else np.full(o.shape, None) for o in operation.operands]
    match operation.opcode:
        case "concatenate":
            return np.concatenate(arrays, operation.dimensions[0])
        case "reshape":
            return arrays[0].reshape(operation.shape)
        case "broadcast" if arrays[0].size == 1:
            return np.full(operation.shape, arrays[0].item(), object)
        case "select" if (found := _division(operation, known)) is not None:
            return np.array(found, object)
        case opcode if opcode in (*_ELEMENTWISE, "compare"):
            each = np.frompyfunc(lambda *operands: _element(operation, operands), len(arrays), 1)
            return np.asarray(each(*arrays), object)
    return None


def _element(operation: Operation, operands: tuple[Any, ...]) -> int | None:
    if any(each is None for each in operands):
        return None
    if operation.opcode == "compare":
        try:
            direction = operation.attributes["comparison_direction"]
            return _COMPARISONS[direction](operands[0] - operands[1])
        except UndecidedError:
            return None
    if operation.dtype == "pred":
        return None
    result, limits = _ELEMENTWISE[operation.opcode](*operands), np.iinfo(to_numpy(operation.dtype))
    may_wrap = sizes.least(result) < limits.min or sizes.most(result) > limits.max
    return None if may_wrap else result


def _division(select: Operation, known: Mapping[Operation, Array]) -> int | None:
    def number(value: Operation) -> Any:
        return known[value].item() if value in known and not value.shape else None

    def matches(value: Operation, pattern: Any, found: dict[str, Operation]) -> bool:
        if isinstance(pattern, int):
            return bool(number(value) == pattern)
        if isinstance(pattern, str):
            return found.setdefault(pattern, value) is value
        pairs = zip(value.operands, pattern[1:], strict=True)
        name = value.attributes.get("comparison_direction", value.opcode)
        return name == pattern[0] and all(matches(*pair, found) for pair in pairs)

    for function, pattern in _DIVISIONS.items():
        if matches(select, pattern, found := dict[str, Operation]()):
            a, b = number(found["a"]), number(found["b"])
            is_known = a is not None and b is not None and not sizes.least(b) <= 0 <= sizes.most(b)
            return function(a, b) if is_known else None
    return None
