"""Whether an operation treats the positions along one axis alike and apart, as under `vmap`."""

import math
import re

from jax_to_ir.native.graph import slices
from jax_to_ir.native.graph.dots import sides_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.straight_line import interpreter

# For each operand, its own batch axis, or None if the whole batch shares it.
Axes = list[int | None]

_FACTORIZATION = re.compile(r"lapack_[sd](potrf|getrf|trsm)_ffi")
MOST_ROWS = 12


def routine_of(call: Operation) -> str | None:
    return found[1] if (found := _FACTORIZATION.fullmatch(call.target)) else None


def shape_of(operation: Operation) -> tuple[int, ...]:
    """Of a factorization with several results, that of its matrices."""
    return (
        operation.elements[0].shape
        if routine_of(operation) and operation.elements
        else operation.shape
    )


def of_operands(operation: Operation, axis: int) -> Axes | None:
    """None if it mixes the positions along that axis, or straight-line code cannot do it."""
    operands, axes, shape = operation.operands, operation.dimensions, shape_of(operation)
    if routine_of(operation):
        fits = axis < len(shape) - 2 and max(operands[0].shape[-2:]) <= MOST_ROWS
        return [axis] * len(operands) if fits else None
    if any(each.dtype not in expressions.OPCODES for each in (operation, *operands)):
        is_result = operation.opcode == "get-tuple-element" and routine_of(operands[0])
        return [axis] if is_result and axis < len(shape_of(operands[0])) - 2 else None
    is_whole = bool(operands) and operands[0].shape[axis : axis + 1] == shape[axis : axis + 1]
    match operation.opcode:
        case "broadcast":
            return [axes.index(axis) if axis in axes else None]
        case "iota" if axis not in axes:
            return []
        case "transpose":
            return [axes[axis]]
        case "reshape" if (before := slices.axis_before_reshape(operation, axis)) is not None:
            return [before]
        case "concatenate" | "reverse" if axis not in axes:
            return [axis] * len(operands)
        case "slice" if is_whole:
            return [axis]
        case "pad" if not operation.attributes["padding_config"]["dimensions"][axis]:
            return [axis, None]
        case "reduce" if operation.reducer:
            kept = [each for each in range(len(operands[0].shape)) if each not in axes]
            is_short = operands[0].size <= interpreter.RUN_LENGTH * operation.size
            return [kept[axis], None] if is_short else None
        case "dot":
            return _of_dot(operation, axis)
        case "gather":
            return _of_gather(operation, axis)
        case "scatter" if len(operands) == 3:
            return _of_scatter(operation, axis)
        case "dynamic-slice" if is_whole:
            return [axis, *[None] * len(shape)]
        case "dynamic-update-slice" if operands[1].shape[axis] == shape[axis]:
            return [axis, axis, *[None] * len(shape)]
        case "clamp":
            return [axis if each.shape else None for each in operands]
        case opcode if opcode in interpreter.ELEMENTWISE and not operation.compares_totally:
            is_known = opcode in expressions.OPCODES[operands[-1].dtype]
            return [axis] * len(operands) if is_known and operands[-1].shape == shape else None
    return None


def for_one(operation: Operation, axis: int) -> Operation:
    """The same for a batch of one."""
    shape = (*operation.shape[:axis], 1, *operation.shape[axis + 1 :])
    attributes = dict(operation.attributes)
    if operation.opcode == "slice":
        spans = list(attributes["slice_dimensions"])
        spans[axis] = {"limit": 1, "stride": 1}
        attributes["slice_dimensions"] = spans
    if (
        operation.opcode == "gather"
        and (whole := (_of_gather(operation, axis) or [None])[0]) is not None
    ):
        sizes = attributes["gather_slice_sizes"] = list(attributes["gather_slice_sizes"])
        sizes[whole] = 1
    return operation.but(shape=shape, attributes=attributes)


def _of_dot(dot: Operation, axis: int) -> Axes | None:
    left, right = sides_of(dot)
    by_axis: list[Axes] = [[a, b] for a, b in zip(left.batch, right.batch, strict=True)]
    by_axis += [[a, None] for a in left.free] + [[None, b] for b in right.free]
    products = dot.size // dot.shape[axis] * left.size_of(left.summed)
    is_plain = all(each.dtype == dot.dtype for each in dot.operands) and not _has_algorithm(dot)
    return by_axis[axis] if is_plain and 0 < products <= interpreter.MOST_PRODUCTS else None


def _has_algorithm(dot: Operation) -> bool:
    return "algorithm" in dot.attributes.get("precision_config", {})


def _of_gather(gather: Operation, axis: int) -> Axes | None:
    numbers, source = gather.attributes["gather_dimension_numbers"], gather.operands[0]
    window, batching = numbers.get("offset_dims", []), numbers.get("operand_batching_dims", [])
    if axis in window:
        left_out = (*numbers.get("collapsed_slice_dims", []), *batching)
        whole = [each for each in range(len(source.shape)) if each not in left_out][
            window.index(axis)
        ]
        return [whole, None] if source.shape[whole] == gather.shape[axis] else None
    position = axis - sum(each < axis for each in window)
    position += position >= numbers.get("index_vector_dim", 0)
    paired = dict(zip(numbers.get("start_indices_batching_dims", []), batching, strict=True))
    return [paired.get(position), position]


def _of_scatter(scatter: Operation, axis: int) -> Axes | None:
    numbers, updates = scatter.attributes["scatter_dimension_numbers"], scatter.operands[2]
    window, batching = numbers.get("update_window_dims", []), numbers.get("input_batching_dims", [])
    if not scatter.reducer and scatter.computations[0][-1].parameter is None:
        return None
    if axis in batching:
        position = numbers["scatter_indices_batching_dims"][batching.index(axis)]
        others = [each for each in range(len(updates.shape)) if each not in window]
        return [axis, position, others[position - (position > numbers.get("index_vector_dim", 0))]]
    left_out = (*numbers.get("inserted_window_dims", []), *batching)
    if axis in left_out or axis in numbers.get("scatter_dims_to_operand_dims", []):
        return None
    whole = window[axis - sum(each < axis for each in left_out)]
    return [axis, None, whole] if updates.shape[whole] == scatter.shape[axis] else None


def size_of_one(operation: Operation, axis: int) -> int:
    shape = shape_of(operation)
    return math.prod(shape) // shape[axis]
