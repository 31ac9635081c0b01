"""Unrolls a loop over stacked layers, so that it compiles as a Python loop over them does."""

from jax_to_ir.native.graph import control_flow, slices
from jax_to_ir.native.graph.analysis import LEAST_STACKED_ELEMENTS, Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order

# A longer loop stays one. Its matmuls still read their weights in place.
_MOST_LAYERS, _MOST_OPERATIONS = 128, 40_000
# A smaller one, such as a random key, is no layer however far it is broadcast.
_LEAST_PICKED = 64
_READERS = ("conditional", "convolution", "dot", "while")


def unroll(graph: Graph, loop: Operation) -> Operation | None:
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips > _MOST_LAYERS:
        return None
    body = loop.computations[0]
    counters = {each for each in body if control_flow.index_in_state(each) in counted.counters}
    picks = {each for each in body if _picks_weights(graph, each, counters)}
    is_wide = any(each.size >= _LEAST_PICKED for each in picks)
    if not is_wide or counted.trips * sum(1 for _ in loop.walk()) > _MOST_OPERATIONS:
        return None
    layer = graph.computed_from(picks | graph.from_weights) - graph.from_weights
    read = (
        part
        for reader in body
        if reader.opcode in _READERS
        for operand in reader.operands
        for part in control_flow.parts_of(operand)
    )
    is_read = any(part in layer and part.size >= LEAST_STACKED_ELEMENTS for part in read)
    return control_flow.unrolled(loop, counted) if is_read else None


def _picks_weights(graph: Graph, block: Operation, counters: set[Operation]) -> bool:
    """Of a stack that is stored, or that unrolling would save making."""
    if not (pick := slices.as_pick(block)) or isinstance(pick.index, int):
        return False
    stack = graph.passed_in.get(pick.source, pick.source)
    if stack not in graph.from_weights and stack.opcode != "concatenate":
        return False
    unknown = in_order([pick.index], known=counters | graph.integers.keys())
    return all(each.operands for each in unknown)
