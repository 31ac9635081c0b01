"""Runs this package's rewrites until none applies."""

from collections.abc import Set

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.rewriting import replaced, rewritten
from jax_to_ir.native.simplify import guards, structure
from jax_to_ir.native.stacks import caches, experts, layers, picks, weights

_MOST_ROUNDS = 64
_OF_PICKS = (
    picks.with_known_starts,
    picks.gather_of_one,
    picks.toward_the_weights,
    picks.gather_before_widening,
    experts.split_matmul,
)


def unstacked(graph: Graph, loaded: Set[int]) -> Graph:
    """`loaded` numbers the parameters that a class loads once. Each becomes a `weight`."""
    graph = first = weights.named(graph, loaded)
    for _ in range(_MOST_ROUNDS):
        if not (changed := _one_round(graph)):
            break
        graph = structure.flattened(changed)
    # Unrolling can bring an `abs` and its comparison together.
    return graph if graph is first else rewritten(graph, guards.keep_comparison_with_zero)


def _one_round(graph: Graph) -> Graph | None:
    """Unrolling comes after what it would repeat, and before what would make its body longer."""
    if (changed := rewritten(graph, *_OF_PICKS)) is not graph:
        return changed
    if replacements := caches.carry_in_loops(graph) or caches.update_in_place(graph):
        return Graph(replaced(graph.entry, replacements))
    each = (rewritten(graph, rule) for rule in (layers.unroll, weights.sink))
    return next((changed for changed in each if changed is not graph), None)
