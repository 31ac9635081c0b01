"""Spells two kinds of pooling in operations that our loops do quickly."""

import itertools
import math

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.loops import arithmetic
from jax_to_ir.native.straight_line import suitability
from jax_to_ir.native.symbolic import expansions

_MOST_TAPS = 25


def expand(graph: Graph, pooling: Operation) -> Operation | None:
    """The runtime's vectors hold channels, which must come last. Here they hold pixels."""
    if pooling.opcode != "reduce-window" or pooling.dtype != "f32" or pooling.touches_symbolic:
        return None
    (array, initial), window = pooling.operands, pooling.window
    if (
        not pooling.reducer
        or suitability.is_small(pooling)
        or not 1 < window[-1].size < array.shape[-1]
        or math.prod(axis.size for axis in window) > _MOST_TAPS
        or any(
            axis.input_dilation > 1 or min(axis.padding, axis.padding_after) < 0 for axis in window
        )
    ):
        return None
    padded = build.padded(array, initial, [(axis.padding, axis.padding_after) for axis in window])
    result = build.broadcast(initial, pooling.shape)
    for taps in itertools.product(*(range(axis.size) for axis in window)):
        spans = [
            {"start": at, "limit": at + (count - 1) * axis.stride + 1, "stride": axis.stride}
            for tap, axis, count in zip(taps, window, pooling.shape, strict=True)
            for at in [tap * axis.dilation]
        ]
        part = build.operation(
            "slice", pooling.type, padded, attributes={"slice_dimensions": spans}
        )
        result = build.apply(pooling.reducer, result, part)
    return result


def expand_gradient(graph: Graph, operation: Operation) -> Operation | None:
    """XLA would store an index along each axis for every element."""
    if operation.opcode != "select-and-scatter" or operation.touches_symbolic:
        return None
    is_suitable = operation.is_f32_or_f64 and not suitability.is_small(operation.operands[1])
    selects = operation.computations[0]
    is_plain = all(not o.operands or arithmetic.is_computable(o) for o in selects)
    return expansions.expanded(graph, operation) if is_suitable and is_plain else None
