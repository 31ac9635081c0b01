"""Moves the choice of one array from a stack down to where the stack is stored."""

import functools
import math
from collections.abc import Callable

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.graph import build, slices
from jax_to_ir.native.graph.analysis import LEAST_STACKED_ELEMENTS, MOVES, Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.slices import Index, Pick
from jax_to_ir.signature.dtypes import bits_of

_DEQUANTIZING = (*MOVES, "add", "convert", "multiply", "subtract")
# A later round goes further.
_MOST_DEPTH = 32


def with_known_starts(graph: Graph, block: Operation) -> Operation | None:
    """A dynamic slice at the counter of an unrolled loop is a plain one."""
    if block.opcode != "dynamic-slice" or not _is_stack(graph, block.operands[0]):
        return None
    source, starts = block.operands[0], slices.starts_of(block) or []
    if not all(isinstance(start, int) or start in graph.integers for start in starts):
        return None
    numbers = (s if isinstance(s, int) else int(graph.integers[s]) for s in starts)
    spans = zip(numbers, block.shape, source.shape, strict=True)
    inside = [min(max(at, 0), whole - size) for at, size, whole in spans]
    return slices.block_of(source, inside, block.shape)


def gather_of_one(graph: Graph, gather: Operation) -> Operation | None:
    """It is a dynamic slice."""
    if gather.opcode != "gather" or gather.touches_symbolic or gather.size < LEAST_STACKED_ELEMENTS:
        return None
    source, indices = gather.operands
    axes = gather.attributes["gather_dimension_numbers"].get("start_index_map", [])
    if not axes or indices.size != len(axes) or indices.dtype not in ("s32", "s64"):
        return None
    flat = build.reshaped(indices, [len(axes)])
    starts: list[Index] = [0] * len(source.shape)
    for position, axis in enumerate(axes):
        starts[axis] = build.reshaped(Pick(flat, 0, position).built(), ())
    block = slices.block_of(source, starts, gather.attributes["gather_slice_sizes"])
    return build.reshaped(block, gather.shape)


def toward_the_weights(graph: Graph, block: Operation) -> Operation | None:
    """A known index goes through all work on weights. Any other goes only through what widens or
    rearranges them, since the rest would then be done in each call."""
    if not (starts := slices.starts_of(block)) or not _is_stack(graph, source := block.operands[0]):
        return None
    axes = [axis for axis, size in enumerate(block.shape) if size == 1 < source.shape[axis]]
    if not axes or block.size * math.prod(source.shape[axis] for axis in axes) != source.size:
        return None
    if source not in graph.from_stacks:
        picker = Picker(lambda each: each is source and each.opcode == "concatenate")
    elif all(isinstance(start, int) for start in starts):
        picker = Picker(graph.from_stacks.__contains__)
    else:
        picker = Picker(lambda each: each.opcode in MOVES or _widens(each))
    if not (part := picker.pushed(Pick(source, axes[0], starts[axes[0]]))):
        return None
    return slices.block_of(
        part, [0 if i == axes[0] else at for i, at in enumerate(starts)], block.shape
    )


def gather_before_widening(graph: Graph, gather: Operation) -> Operation | None:
    if gather.opcode != "gather" or not (indices := slices.rows_taken(gather)):
        return None
    table = gather.operands[0]
    if table not in graph.from_weights or table.size < LEAST_STACKED_ELEMENTS or not _widens(table):
        return None
    if table.opcode == "reshape" and slices.axis_before_reshape(table, 0) == 0:
        rows = slices.rows_of(table.operands[0], indices)
    elif table.opcode in ELEMENTWISE:
        operands = tuple(slices.rows_of(each, indices) for each in table.operands)
        rows = table.but(shape=operands[0].shape, operands=operands)
    else:
        return None
    return build.reshaped(rows, gather.shape)


def _is_stack(graph: Graph, source: Operation) -> bool:
    is_loaded = source in graph.from_weights and source not in graph.constants
    return is_loaded or (not source.is_symbolic and source.size >= LEAST_STACKED_ELEMENTS)


def _widens(value: Operation, depth: int = 8) -> bool:
    if value.opcode not in _DEQUANTIZING or not depth:
        return False
    is_wider = bits_of(value.operands[0].dtype) < bits_of(value.dtype)
    return is_wider or any(_widens(each, depth - 1) for each in value.operands)


class Picker:
    """Applies operations to the picked parts of their operands, instead of to the whole."""

    def __init__(self, goes_through: Callable[[Operation], bool]) -> None:
        self._goes_through = goes_through
        self.picked = functools.cache(self._picked)

    def _picked(self, pick: Pick, depth: int = 0) -> Operation:
        if pick.source.shape[pick.axis] == 1:
            return pick.source
        return self.pushed(pick, depth) or pick.built()

    def pushed(self, pick: Pick, depth: int = 0) -> Operation | None:
        """None if it goes through nothing."""
        source, axis, index = pick.source, pick.axis, pick.index
        if not source.operands or depth > _MOST_DEPTH or not self._goes_through(source):
            return None
        first, axes = source.operands[0], source.dimensions
        shape = (*source.shape[:axis], 1, *source.shape[axis + 1 :])

        def of(operand: Operation, along: int = axis, at: Index = index) -> Operation:
            return self.picked(Pick(operand, along, at), depth + 1)

        def on(*operands: Operation) -> Operation:
            return source.but(shape=shape, operands=operands)

        match source.opcode:
            case "transpose":
                return on(of(first, axes[axis]))
            case "broadcast":
                return on(of(first, axes.index(axis)) if axis in axes else first)
            case "reshape" if (before := slices.axis_before_reshape(source, axis)) is not None:
                return build.reshaped(of(first, before), shape)
            case "concatenate" if axes[0] != axis:
                return on(*map(of, source.operands))
            case "concatenate" if isinstance(index, int):
                for part in source.operands:
                    if index < part.shape[axis]:
                        return of(part, at=index)
                    index -= part.shape[axis]
            case "slice" if isinstance(index, int) and (starts := slices.starts_of(source)):
                start, starts[axis] = starts[axis], 0
                assert isinstance(start, int)
                return slices.block_of(of(first, at=start + index), starts, shape)
            case "gather" if (along := _axis_of_indices(source, axis)) is not None:
                return on(first, Pick(source.operands[1], along, index).built())
            case opcode if opcode in ELEMENTWISE:
                return on(*(of(each) if each.shape else each for each in source.operands))
        return None


def _axis_of_indices(gather: Operation, axis: int) -> int | None:
    numbers = gather.attributes["gather_dimension_numbers"]
    window = numbers.get("offset_dims", [])
    if axis in window or numbers.get("operand_batching_dims"):
        return None
    position = axis - sum(each < axis for each in window)
    return int(position + (position >= numbers.get("index_vector_dim", 0)))


def gathered_count(gather: Operation) -> int:
    return gather.size // max(math.prod(gather.attributes["gather_slice_sizes"]), 1)
