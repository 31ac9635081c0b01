"""The operations whose indices are values: dynamic slices, their updates, gathers and scatters."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.straight_line.memory import Memory, Stored, Update, Value, offsets_of
from jax_to_ir.native.straight_line.scalars import Array, Scalars, UnsuitableError

# An index that is not constant takes a select for each place that it can choose.
_MOST_SELECTS = 512


def dynamic_slice(
    memory: Memory, source: Value, starts: Sequence[int], sizes: tuple[int, ...]
) -> Array:
    scalars = memory.scalars
    if isinstance(source, Stored):
        return memory.load(source.buffer, *_block_in(scalars, source.buffer, starts, sizes))
    result = memory.elements(source)
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        (_, first), *others = _choices(scalars, start, result.shape[axis] - size, result.size)
        whole, result = result, result.take(range(first, first + size), axis)
        for is_chosen, at in others:
            result = scalars.apply(
                "select", is_chosen, whole.take(range(at, at + size), axis), result
            )
    return result


def update_in_place(memory: Memory, source: Stored, update: Array, starts: Sequence[int]) -> Update:
    place = _block_in(memory.scalars, source.buffer, starts, update.shape)
    return Update(source.buffer, *place, update)


def updated(scalars: Scalars, source: Array, update: Array, starts: Sequence[int]) -> Array:
    def at_corner(whole: Array, corner: list[int]) -> Array:
        if (axis := len(corner)) == whole.ndim:
            result = whole.copy()
            result[tuple(slice(a, a + n) for a, n in zip(corner, update.shape, strict=True))] = (
                update
            )
            return result
        slack = whole.shape[axis] - update.shape[axis]
        (_, first), *others = _choices(scalars, starts[axis], slack, whole.size)
        result = at_corner(whole, [*corner, first])
        for is_chosen, at in others:
            result = scalars.apply("select", is_chosen, at_corner(whole, [*corner, at]), result)
        return result

    return at_corner(source, [])


def gather(memory: Memory, operation: Operation, source: Value, indices: Array) -> Array:
    numbers = operation.attributes["gather_dimension_numbers"]
    sizes = tuple(operation.attributes["gather_slice_sizes"])
    window_axes = numbers.get("offset_dims", [])
    result = np.zeros(operation.shape, int)
    by_window = np.moveaxis(result, window_axes, range(-len(window_axes), 0))
    batching = (
        numbers.get("operand_batching_dims", []),
        numbers.get("start_indices_batching_dims", []),
    )
    for position, starts in _starts(
        memory.scalars, indices, len(sizes), numbers, "start_index_map", *batching
    ):
        block = dynamic_slice(memory, source, starts, sizes)
        by_window[position] = block.reshape(by_window.shape[len(position) :])
    return result


def scatter(
    memory: Memory,
    operation: Operation,
    arrays: Sequence[Array],
    combine: Callable[[Array, Array], Array],
) -> Array:
    numbers, scalars = operation.attributes["scatter_dimension_numbers"], memory.scalars
    source, indices, updates = arrays
    window_axes = numbers.get("update_window_dims", [])
    by_window = np.moveaxis(updates, window_axes, range(-len(window_axes), 0))
    batching = (
        numbers.get("input_batching_dims", []),
        numbers.get("scatter_indices_batching_dims", []),
    )
    missing = sorted([*numbers.get("inserted_window_dims", []), *batching[0]])
    result = source.copy()
    for position, starts in _starts(
        scalars, indices, source.ndim, numbers, "scatter_dims_to_operand_dims", *batching
    ):
        update = np.expand_dims(by_window[position], tuple(missing))
        slacks = (whole - size for whole, size in zip(source.shape, update.shape, strict=True))
        places = [_places(scalars, *each) for each in zip(starts, slacks, strict=True)]
        if math.prod(map(len, places)) * update.size > max(_MOST_SELECTS // 8, update.size):
            raise UnsuitableError
        for corner in itertools.product(*places):
            block = tuple(
                slice(at, at + n) for (_, at), n in zip(corner, update.shape, strict=True)
            )
            combined = combine(result[block], update)
            for is_chosen, _ in corner:
                combined = scalars.apply("select", is_chosen, combined, result[block])
            result[block] = combined
    return result


def _places(scalars: Scalars, start: int, slack: int) -> list[tuple[Any, int]]:
    """Each start at which a scatter's block fits, and whether it is that. XLA drops the others."""
    if start in scalars.values:
        at = int(scalars.values[start])
        return [(scalars.constant(True, "pred"), at)] if 0 <= at <= slack else []
    dtype = scalars.all[start].dtype
    if dtype not in ("s32", "s64") or slack > _MOST_SELECTS:
        raise UnsuitableError
    return [
        (scalars.compare(start, "EQ", scalars.constant(at, dtype)), at) for at in range(slack + 1)
    ]


def _starts(
    scalars: Scalars,
    indices: Array,
    rank: int,
    numbers: dict[str, Any],
    key_of_axes: str,
    batch_axes: Sequence[int],
    batch_axes_of_indices: Sequence[int],
) -> Iterator[tuple[tuple[int, ...], list[int]]]:
    """Each position among the indices, and where its block starts along each axis."""
    vector_axis = numbers.get("index_vector_dim", 0)
    vectors = (
        indices[..., None] if vector_axis == indices.ndim else np.moveaxis(indices, vector_axis, -1)
    )
    for position in np.ndindex(vectors.shape[:-1]):
        starts = dict(zip(numbers.get(key_of_axes, []), vectors[position].tolist(), strict=True))
        for axis, of_indices in zip(batch_axes, batch_axes_of_indices, strict=True):
            starts[axis] = scalars.constant(
                position[of_indices - (of_indices > vector_axis)], "s32"
            )
        yield position, [starts.get(axis, scalars.constant(0, "s32")) for axis in range(rank)]


def _clamped(scalars: Scalars, start: int, slack: int) -> int:
    """As an s32 from 0 to `slack`, which is how XLA keeps a block inside its array."""
    dtype = scalars.all[start].dtype
    if not slack:
        return scalars.constant(0, "s32")
    if dtype not in ("s32", "s64", "u32", "u64"):
        start, dtype = int(scalars.apply("convert", start, dtype="s32")), "s32"
    least = scalars.apply("maximum", start, scalars.constant(0, dtype))
    inside = scalars.apply("minimum", least, scalars.constant(slack, dtype))
    return int(inside if dtype == "s32" else scalars.apply("convert", inside, dtype="s32"))


def _choices(scalars: Scalars, start: int, slack: int, elements: int) -> list[tuple[Any, int]]:
    """Each value that the start can have, and whether it has that. The first is the default."""
    start = _clamped(scalars, start, slack)
    if start in scalars.values:
        return [(None, int(scalars.values[start]))]
    if slack * elements > _MOST_SELECTS:
        raise UnsuitableError
    return [
        (scalars.compare(start, "EQ", scalars.constant(at, "s32")), at) for at in range(slack + 1)
    ]


def _block_in(
    scalars: Scalars, buffer: Buffer, starts: Sequence[int], sizes: tuple[int, ...]
) -> tuple[Array, int | None]:
    """The offsets of its elements, and a scalar to add to those if they are not constant."""
    if buffer.size >= 1 << 31 or not math.prod(sizes):
        raise UnsuitableError
    offsets, moving = offsets_of(buffer, sizes), None
    for start, size, whole, stride in zip(starts, sizes, buffer.shape, buffer.strides, strict=True):
        step = scalars.constant(stride * buffer.width, "s32")
        part = int(scalars.apply("multiply", _clamped(scalars, start, whole - size), step))
        if part in scalars.values:
            offsets = offsets + int(scalars.values[part])
        else:
            moving = part if moving is None else int(scalars.apply("add", moving, part))
    return offsets, moving
