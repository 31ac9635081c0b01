"""Gives each of a few gathered matrices a matmul of its own, which then reads it in place."""

import functools

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.dots import Side, sides_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order
from jax_to_ir.native.graph.slices import Pick
from jax_to_ir.native.stacks.picks import Picker, gathered_count

# More would make too many steps.
MOST_GATHERED = 64


def split_matmul(graph: Graph, dot: Operation) -> Operation | None:
    if dot.opcode != "dot" or not all(each.size for each in dot.operands):
        return None
    sides = sides_of(dot)

    def is_picked(value: Operation) -> bool:
        return value in graph.from_stacks and value not in graph.from_weights

    picker = Picker(is_picked)
    for side, other in (sides, sides[::-1]):
        for axis, size in enumerate(side.array.shape if is_picked(side.array) else ()):
            if not _leaves_matrices(dot, side, axis):
                continue
            first = in_order([picker.picked(Pick(side.array, axis, 0))], known=graph.position)
            counts = [gathered_count(each) for each in first if each.opcode == "gather"]
            if counts and size * max(counts) <= MOST_GATHERED:
                parts = [picker.picked(Pick(side.array, axis, index)) for index in range(size)]
                return _in_parts(dot, side, other, axis, parts)
    return None


def _leaves_matrices(dot: Operation, side: Side, axis: int) -> bool:
    """Adding the parts of a narrower type would round them."""
    size = side.array.shape[axis]
    width = side.width // (size if axis in side.free else 1)
    terms = side.size_of(side.summed) // (size if axis in side.summed else 1)
    return min(size, width, terms) > 1 and (dot.is_f32_or_f64 or axis not in side.summed)


def _in_parts(
    dot: Operation, side: Side, other: Side, axis: int, parts: list[Operation]
) -> Operation:
    is_left = side.array is dot.operands[0] and side == sides_of(dot)[0]
    shared = dict(zip(side.batch + side.summed, other.batch + other.summed, strict=True))
    result_axes = [*side.batch, *([] if is_left else [None] * len(other.free)), *side.free]
    along = result_axes.index(axis) if axis in result_axes else None
    shape = tuple(1 if i == along else size for i, size in enumerate(dot.shape))
    dots = []
    for index, part in enumerate(parts):
        mate = Pick(other.array, shared[axis], index).built() if axis in shared else other.array
        dots.append(dot.but(shape=shape, operands=(part, mate) if is_left else (mate, part)))
    if along is None:
        return functools.reduce(lambda a, b: build.apply("add", a, b), dots)
    return build.operation("concatenate", dot.type, *dots, dimensions=(along,))
