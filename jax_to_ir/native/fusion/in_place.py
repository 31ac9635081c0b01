"""Finds a slice where it lies in a stored array, so that a step can read it with no copy."""

import dataclasses
import functools

from jax_to_ir.native.graph import build, slices
from jax_to_ir.native.graph.analysis import LEAST_STACKED_ELEMENTS, Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.signature.dtypes import bits_of

# Of any other operation, XLA would compute only the slice.
_STORED = ("custom-call", "dynamic-update-slice", "get-tuple-element", "parameter", "scatter")


@dataclasses.dataclass(frozen=True)
class Place:
    stored: Operation
    # In elements.
    offset: int = 0
    # If the function chooses among `count` slices that follow one another from there: an s32.
    index: Operation | None = None
    count: int = 1


def place_of(graph: Graph, value: Operation, may_be_chosen: bool) -> Place:
    place, array, offset = Place(value), value, 0
    # Each start that is not known, the most that it can be, and how many slices it steps over.
    chosen: list[tuple[Operation, int, int]] = []
    while not value.is_symbolic and value.size >= LEAST_STACKED_ELEMENTS:
        array = slices.before_reshapes(array)
        if array.touches_symbolic or not (starts := slices.contiguous_starts(array)):
            break
        for start, most, stride in starts:
            if isinstance(start, int):
                offset += start * stride
            elif may_be_chosen and not stride % value.size:
                chosen.append((start, most, stride // value.size))
            else:
                return place
        array = slices.before_reshapes(array.operands[0])
        is_stored = array.opcode in (*_STORED, "weight") or (chosen and array in graph.from_weights)
        if is_stored and not any(n * bits_of(value.dtype) % 8 for n in (offset, value.size)):
            count = 1 + sum(most * step for _, most, step in chosen)
            place = Place(array, offset, _index(chosen) if chosen else None, count)
    return place


def _index(chosen: list[tuple[Operation, int, int]]) -> Operation:
    terms = (
        build.apply("multiply", slices.clamped(start, most), build.constant(step, "s32"))
        for start, most, step in chosen
    )
    return functools.reduce(lambda a, b: build.apply("add", a, b), terms)
