"""Finds the parts of a computation that apply one small function to each of a batch."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping

from jax_to_ir.native.graph.analysis import MOVES, Graph
from jax_to_ir.native.graph.operations import Computation, Operation
from jax_to_ir.native.graph.sizes import UndecidedError, is_symbolic
from jax_to_ir.native.straight_line import batch_axes
from jax_to_ir.native.straight_line.batch_axes import Axes

# Of one of the batch. XLA's own loops fill their vectors along a row of the second length.
MOST_ELEMENTS, _LONG_ROW = 4096, 32
# The microkernels are faster with a larger matrix that the batch shares.
_MOST_SHARED_WEIGHTS = 512
# An index that is not known takes a select for each element that it can choose.
_MOST_INDEXED_ELEMENTS = 64
_INDEXING = ("dynamic-slice", "dynamic-update-slice", "gather", "scatter")
_VIEWS = (*MOVES, "iota", "slice")


@dataclasses.dataclass(frozen=True)
class Region:
    """Nothing outside it both reads one of its results and is read by it."""

    batch: int
    # The batch axis of each of its operations, which come after their operands.
    axes: Mapping[Operation, int]
    results: list[Operation]


def operand_axes(graph: Graph, operation: Operation, axis: int) -> Axes | None:
    """As batch_axes.of_operands, for those that suit lanes."""
    shape = batch_axes.shape_of(operation)
    try:
        is_small = _suits_lanes(batch_axes.size_of_one(operation, axis))
        if not is_small or (axes := batch_axes.of_operands(operation, axis)) is None:
            return None
    except UndecidedError:
        return None
    row = next((n for i, n in reversed(list(enumerate(shape))) if i != axis and n > 1), 1)
    sizes = [
        each.size if own is None else batch_axes.size_of_one(each, own)
        for each, own in zip(operation.operands, axes, strict=True)
    ]
    if row >= _LONG_ROW or not all(map(_suits_lanes, sizes)):
        return None
    if operation.opcode == "dot" and None in axes:
        return axes if sizes[axes.index(None)] <= _MOST_SHARED_WEIGHTS else None
    if operation.opcode in _INDEXING:
        first = 2 if operation.opcode == "dynamic-update-slice" else 1
        indices = operation.operands[first : 2 if operation.opcode == "scatter" else None]
        is_by_lane = axes[1] is not None and first == 1 and sizes[0] <= _MOST_INDEXED_ELEMENTS
        return axes if is_by_lane or graph.constants.issuperset(indices) else None
    return axes


def _suits_lanes(elements: int) -> bool:
    return not is_symbolic(elements) and 0 < elements <= MOST_ELEMENTS


def is_view(graph: Graph, operation: Operation) -> bool:
    """Whether a region looks through it to its operands, instead of loading it."""
    return operation.opcode in _VIEWS or operation in graph.constants


def find(graph: Graph, body: Computation, batch: int) -> tuple[list[Region], Computation]:
    """With the operations in an order in which all that a region reads comes before any of it."""
    axes = _assigned_axes(graph, body, batch)
    members: dict[Operation, int] = {}
    # An operation is a stage later than a member whose result it cannot take in lanes.
    stages: dict[Operation, int] = {}
    for operation in body:
        wanted = operand_axes(graph, operation, axes[operation]) if operation in axes else None
        pairs = list(
            zip(operation.operands, wanted or [None] * len(operation.operands), strict=True)
        )
        joined = [each for each, axis in pairs if each in members and members[each] == axis]
        if wanted is not None and (joined or not is_view(graph, operation)):
            members[operation] = axes[operation]
        stages[operation] = max(
            (stages[each] + (each in members and members[each] != axis) for each, axis in pairs),
            default=0,
        )
    regions = [
        Region(batch, {each: members[each] for each in group}, _results(graph, group))
        for group in _connected(members, stages)
    ]
    in_stages = sorted(body[:-1], key=lambda each: (stages[each], each in members))
    return regions, (*in_stages, body[-1])


def _assigned_axes(graph: Graph, body: Computation, batch: int) -> dict[Operation, int]:
    """Each takes the axis that a reader wants, if one does."""
    axes: dict[Operation, int] = {}
    wanted: dict[Operation, list[int]] = collections.defaultdict(list)
    for operation in reversed(body[:-1]):
        if operation in graph.from_weights and not is_view(graph, operation):
            continue  # Loading computes it once.
        own = [axis for axis, size in enumerate(batch_axes.shape_of(operation)) if size == batch]
        for axis in wanted[operation] or own:
            if (found := operand_axes(graph, operation, axis)) is not None:
                axes[operation] = axis
                for operand, along in zip(operation.operands, found, strict=True):
                    wanted[operand] += [] if along is None else [along]
                break
    return axes


def _connected(
    members: Mapping[Operation, int], stages: Mapping[Operation, int]
) -> Iterator[list[Operation]]:
    neighbours = collections.defaultdict(list)
    for each in members:
        for operand in each.operands:
            if operand in members and stages[operand] == stages[each]:
                neighbours[each].append(operand)
                neighbours[operand].append(each)
    position, seen = {each: number for number, each in enumerate(members)}, set[Operation]()
    for first in members:
        group, pending = [], [first]
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                group.append(each)
                pending += neighbours[each]
        if group:
            yield sorted(group, key=position.__getitem__)


def _results(graph: Graph, group: list[Operation]) -> list[Operation]:
    """What is read outside it. A broadcast stays outside, since it costs less than its result."""
    inside, results = set(group), []
    for operation in reversed(group):
        if not inside.issuperset(graph.users[operation]):
            if operation.opcode == "broadcast":
                inside.remove(operation)
            else:
                results.append(operation)
    return results[::-1]
