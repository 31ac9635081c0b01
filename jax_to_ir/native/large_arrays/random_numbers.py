"""Finds threefry, and gives it to our loops before any other matcher can take a part of it."""

from jax_to_ir.native.fusion.runtime_calls import RuntimeCalls
from jax_to_ir.native.graph import control_flow
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import reached, rewritten
from jax_to_ir.native.large_arrays.calls import lowered, with_known_scalar
from jax_to_ir.native.large_arrays.choice import Eligible
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import structure

# Below this, random numbers are part of a small function, which may run in lanes.
_LEAST_RANDOM_ELEMENTS = 1024
_MOST_ROUNDS = 8
_BIT_MIXING = ("add", "or", "shift-left", "shift-right-logical", "subtract", "xor")
_MOVES = ("broadcast", "get-tuple-element", "reshape")


def to_calls(graph: Graph, calls: RuntimeCalls, options: Options) -> Graph:
    """All of threefry's rounds become one nest, with the distribution that is made of its bits."""
    if (unrolled := rewritten(graph, _unroll_rounds)) is graph:
        return graph
    graph = rewritten(structure.flattened(unrolled), with_known_scalar)
    eligible, ours = Eligible(graph), set[Operation]()

    def made_of_ours(each: Operation) -> bool:
        large = (o for o in each.operands if o.opcode not in ("broadcast", "constant"))
        return eligible(each) and each.opcode != "reduce" and ours.issuperset(large)

    rotations = [each for each in graph.operations if _is_rotation(each) and eligible(each)]
    ours = reached(rotations, lambda each: (o for o in each.operands if eligible(o)))
    for operation in graph.operations:
        if not ours.isdisjoint(operation.operands) and made_of_ours(operation):
            ours.add(operation)
    return lowered(graph, ours, calls, options)


def _unroll_rounds(graph: Graph, loop: Operation) -> Operation | None:
    """JAX writes threefry as a short loop for the CPU."""
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips > _MOST_ROUNDS or loop.touches_symbolic:
        return None
    large = [each for each in loop.computations[0] if each.size >= _LEAST_RANDOM_ELEMENTS]
    is_threefry = any(map(_is_rotation, large)) and all(
        each.dtype == "u32" and each.opcode in _BIT_MIXING + _MOVES for each in large
    )
    return control_flow.unrolled(loop, counted) if is_threefry else None


def _is_rotation(operation: Operation) -> bool:
    shifts = {each.opcode for each in operation.operands}
    return operation.opcode == "or" and shifts == {"shift-left", "shift-right-logical"}
