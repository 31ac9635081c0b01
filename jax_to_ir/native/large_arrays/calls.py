"""Turns the chosen operations into calls, so that state need not be copied."""

import functools
from collections.abc import Iterator, Mapping

from jax_to_ir.native.fusion.runtime_calls import RuntimeCalls
from jax_to_ir.native.graph import build, control_flow, slices
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import rewritten
from jax_to_ir.native.large_arrays import pooling
from jax_to_ir.native.large_arrays.choice import chosen
from jax_to_ir.native.loops import calls as loop_calls
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import structure

_MOST_REPEATED_OPERATIONS = 300


def to_calls(
    graph: Graph, donated: Mapping[int, int], calls: RuntimeCalls, options: Options
) -> Graph:
    """`donated` has, for an input, the output that takes its place."""
    expanded = rewritten(graph, pooling.expand, pooling.expand_gradient, with_known_scalar)
    if expanded is not graph:
        graph = structure.flattened(expanded)
    ours = chosen(graph)
    if (doubled := rewritten(graph, functools.partial(_two_trips_at_once, ours))) is not graph:
        ours = chosen(graph := structure.flattened(doubled))
    return lowered(graph, ours, calls, options, dict(_successors(graph, donated)))


def lowered(
    graph: Graph,
    ours: set[Operation],
    calls: RuntimeCalls,
    options: Options,
    replaces: Mapping[Operation, Operation] = {},
) -> Graph:
    if not ours:
        return graph
    with_calls = loop_calls.to_calls(graph, ours.__contains__, calls, options, False, replaces)
    return structure.flattened(with_calls)


def with_known_scalar(graph: Graph, broadcast: Operation) -> Operation | None:
    """A rotation or a division by a constant is far quicker than by a variable."""
    if broadcast.opcode != "broadcast" or (source := broadcast.operands[0]).value is not None:
        return None
    value = graph.integers.get(source)
    return None if value is None or value.size != 1 else build.filled(broadcast, value.item())


def _successors(graph: Graph, donated: Mapping[int, int]) -> Iterator[tuple[Operation, Operation]]:
    """Each new value of a donated input or of a loop's state, with the old one."""
    results = control_flow.parts_of(graph.entry[-1])
    for each in graph.entry:
        if each.parameter is not None and each.parameter in donated:
            yield slices.before_reshapes(results[donated[each.parameter]]), each
    for body in (each.computations[0] for each in graph.operations if each.opcode == "while"):
        for each in body if body[-1].opcode == "tuple" else ():
            if (index := control_flow.index_in_state(each)) is not None:
                yield slices.before_reshapes(body[-1].operands[index]), each


def _two_trips_at_once(ours: set[Operation], graph: Graph, loop: Operation) -> Operation | None:
    """The state then goes to another buffer and back. After one trip, XLA would copy it back."""
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips < 4:
        return None
    body = loop.computations[0]
    is_plain = len(body) <= _MOST_REPEATED_OPERATIONS and not any(
        each.opcode in ("conditional", "custom-call", "while") for each in body
    )
    moves = ("concatenate", "gather", "pad", "reverse", "slice", "transpose")
    is_copied = not ours.isdisjoint(body[-1].operands) and any(
        each in ours and each.opcode in moves for each in body
    )
    return control_flow.in_pairs(loop, counted) if is_plain and is_copied else None
