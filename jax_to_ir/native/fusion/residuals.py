"""Chooses what an epilogue computes again, in place of loading it.

The gradient of an activation reads several arrays that the forward pass made from one matmul's
result. If the backward matmul's epilogue makes them anew, only that result is ever stored."""

import collections
import functools
import itertools

from jax_to_ir.native.fusion import chains
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.graph.analysis import scalar_in
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import reached
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan import expressions

# Smaller arrays stay in the first-level cache.
_LEAST_ELEMENTS = 4096
_MOST_VISITED, _MOST_OPERATIONS = 128, 64


def to_recompute(graph: Draft, chain: chains.Chain) -> set[Operation]:
    """Each is a function of one large array. A mathematical function costs about as much as
    reading or writing such an array."""
    if most(chain.root.size) < _LEAST_ELEMENTS:
        return set()

    def large_operands(value: Operation) -> list[Operation]:
        return [each for each in value.operands if graph.source_of(each)[0].size == each.size]

    visits = itertools.count()

    @functools.cache
    def source_of(value: Operation) -> Operation:
        is_done = value in graph.taken or value in graph.from_weights
        if is_done or next(visits) > _MOST_VISITED or not chains.is_tile_operation(value):
            return value
        large = large_operands(value)
        # Made again, an array could round differently, and no longer equal its own maximum.
        if value.opcode == "compare" and not all(
            o in large or scalar_in(o) for o in value.operands
        ):
            return value
        sources = {source_of(each) for each in large}
        return sources.pop() if len(sources) == 1 else value

    def operands_unless_source(value: Operation) -> list[Operation]:
        return [] if source_of(value) is value else large_operands(value)

    by_source = collections.defaultdict(set)
    for operation in list(chain.orders)[1:]:
        for value in (each for each in large_operands(operation) if each not in chain.orders):
            by_source[source_of(value)].add(value)
    recomputed: set[Operation] = set()
    for source, loaded in by_source.items():
        # That one's own epilogue will do the work at no cost.
        if source not in graph.taken and graph.source_of(source)[0].opcode in (
            "convolution",
            "dot",
        ):
            continue
        between = reached(loaded, operands_unless_source) - {source}
        inside = between | chain.orders.keys()
        unstored = [each for each in loaded & between if inside.issuperset(graph.users[each])]
        cost = 1 + sum(each.opcode in expressions.FUNCTIONS for each in between)
        if cost < len(loaded) + len(unstored) and len(between) <= _MOST_OPERATIONS:
            recomputed |= between
    return recomputed
