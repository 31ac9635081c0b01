"""Follows a value of what XLA compiled into the loops and branches that it is passed to."""

from collections.abc import Iterator

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Operation


class _EscapesError(Exception):
    """It is a result, or a loop changes it."""


def of(graph: Graph, value: Operation) -> set[Operation] | None:
    """The operations that read its memory, or None if it has other uses too."""
    try:
        return set(_readers(graph, value))
    except _EscapesError:
        return None


def _readers(
    graph: Graph, value: Operation, next_trip: Operation | None = None
) -> Iterator[Operation]:
    """`next_trip` is the root of the loop's body that hands it on."""
    if value in graph.roots:
        raise _EscapesError
    for user in graph.users[value]:
        if user is next_trip and user.operands.count(value) == 1:
            continue
        if user.opcode == "bitcast":
            yield from _readers(graph, user)
        elif user.opcode != "tuple":
            yield user
        elif user in graph.roots or user.operands.count(value) > 1:
            raise _EscapesError
        else:
            for holder in graph.users[user]:
                yield from _inside(graph, holder, user, user.operands.index(value))


def _inside(
    graph: Graph, holder: Operation, argument: Operation, index: int
) -> Iterator[Operation]:
    if holder.opcode == "conditional":
        for passed, branch in zip(holder.operands[1:], holder.computations, strict=True):
            for element in (
                _elements(graph, _parameter(branch), index) if passed is argument else ()
            ):
                yield from _readers(graph, element)
        return
    if holder.opcode != "while":
        raise _EscapesError
    body, condition = holder.computations
    elements = _elements(graph, _parameter(body), index)
    if body[-1].opcode != "tuple" or body[-1].operands[index] not in elements:
        raise _EscapesError
    for element in elements:
        yield from _readers(
            graph, element, body[-1] if body[-1].operands[index] is element else None
        )
    for state in (_parameter(condition), holder):
        for element in _elements(graph, state, index):
            yield from _readers(graph, element)


def _parameter(body: Computation) -> Operation:
    return next(each for each in body if each.parameter is not None)


def _elements(graph: Graph, state: Operation, index: int) -> list[Operation]:
    users = graph.users[state]
    if state in graph.roots or any(each.opcode != "get-tuple-element" for each in users):
        raise _EscapesError
    return [each for each in users if each.tuple_index == index]
