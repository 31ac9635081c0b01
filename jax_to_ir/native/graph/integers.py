"""The values of the few integers that an index or a trip count is computed from."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jax_to_ir.native.graph.operations import Array, Operation
from jax_to_ir.signature.dtypes import to_numpy

_MOST_ELEMENTS = 16
_DTYPES = ("pred", "s32", "s64", "u32", "u64")
COMPARISONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "and": np.bitwise_and,
    "convert": np.asarray,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "negate": np.negative,
    "select": np.where,
    "subtract": np.subtract,
}


def known(
    operations: Iterable[Operation], passed_in: Mapping[Operation, Operation]
) -> dict[Operation, Array]:
    """Each of `operations` comes after its operands, and after what it is passed in as."""
    values: dict[Operation, Array] = {}
    for each in operations:
        operands = [passed_in[each]] if each in passed_in else each.operands
        if each.dtype not in _DTYPES or each.is_symbolic or each.size > _MOST_ELEMENTS:
            continue
        if all(operand in values for operand in operands):
            arrays = [values[operand] for operand in operands]
            with np.errstate(all="ignore"):
                value = arrays[0] if each in passed_in else _evaluate(each, arrays)
            if value is not None:
                values[each] = np.asarray(value).astype(to_numpy(each.dtype))
    return values


def _evaluate(operation: Operation, arrays: list[Array]) -> Any:
    match operation.opcode:
        case "constant":
            return operation.value
        case "compare":
            return COMPARISONS[operation.attributes["comparison_direction"]](*arrays)
        case "concatenate":
            return np.concatenate(arrays, operation.dimensions[0])
        case "reshape":
            return arrays[0].reshape(operation.shape)
        case "slice" if len(operation.shape) == 1:
            (span,) = operation.attributes["slice_dimensions"]
            return arrays[0][span.get("start") : span.get("limit", 0) : span["stride"]]
        case "broadcast" if arrays[0].size == 1:
            return np.full(operation.shape, arrays[0].item())
    function = _ELEMENTWISE.get(operation.opcode)
    return function(*arrays) if function else None
