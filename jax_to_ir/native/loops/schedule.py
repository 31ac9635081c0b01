"""Merges the loops of a nest, and chooses one for the vectors and one for the threads."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.loops import Access, Affine, Loop, Nest
from jax_to_ir.native.targets import Target

SLOW = expressions.POLYNOMIAL_OPCODES | expressions.LIBM_OPCODES
# Roughly in instructions, of which a nanosecond has this many for each lane.
_SLOW_COST, _COST_PER_NANOSECOND = 16, 24
# Moving lanes one by one pays along a row of up to this length, if an element costs this much.
_SHORT_ROW, _COSTLY = 4, 24
# Several vectors at a time hide the latency of a short chain of additions.
_MOST_UNROLLED_COST, _UNROLLED = 12, 4


def scheduled(nest: Nest, target: Target, may_be_shared: bool) -> Nest:
    places = [node.detail.place for node in nest.nodes if isinstance(node.detail, Access)]
    outer, inner = (_merged(nest, each, places) for each in (nest.outer, nest.inner))
    nest = dataclasses.replace(nest, outer=outer, inner=inner)
    lanes = target.vector_bytes // 4
    if not target.is_bare_metal and (loop := _vectorized(nest, lanes)):
        is_long = sizes.most(loop.trips) >= 4 * _UNROLLED * lanes
        if nest.accumulators and is_long and _cost(nest) <= _MOST_UNROLLED_COST:
            lanes *= _UNROLLED
        nest = dataclasses.replace(nest, vectorized=loop.counter, lanes=lanes)
    if may_be_shared and outer and not nest.in_order:
        rows = [each for each in outer if each.counter is not nest.vectorized] or outer
        longest = max(rows, key=lambda each: sizes.most(each.trips))
        nest = dataclasses.replace(nest, shared=longest.counter)
    return nest


def trips(nest: Nest) -> int:
    return math.prod(loop.trips for loop in nest.outer + nest.inner)


def nanoseconds(nest: Nest) -> int:
    return trips(nest) * (_cost(nest) + _COST_PER_NANOSECOND) // (2 * _COST_PER_NANOSECOND)


def _cost(nest: Nest) -> int:
    return sum(_SLOW_COST if n.opcode in SLOW else n.opcode != "constant" for n in nest.nodes)


def _merged(nest: Nest, loops: Sequence[Loop], places: Sequence[Affine]) -> tuple[Loop, ...]:
    backwards: list[Loop] = []
    for loop in reversed(loops):
        inside = backwards[-1] if backwards else None
        if (
            inside
            and (loop.counter in nest.in_order) == (inside.counter in nest.in_order)
            and all(p.stride_of(loop.counter) == p.stride_of(inside.counter) * inside.trips for p in places)
        ):
            backwards[-1] = Loop(inside.counter, loop.trips * inside.trips)
        else:
            backwards.append(loop)
    return tuple(reversed(backwards))


def _vectorized(nest: Nest, lanes: int) -> Loop | None:
    if any(node.dtype == "u128" for node in nest.nodes):
        return None
    free = [loop for loop in nest.outer if loop.counter not in nest.in_order]
    if nest.joined_by and (not free or _runs_along(nest, nest.inner[-1], free[-1], lanes)):
        return nest.inner[-1]
    if len(free) > 1 and sizes.most(free[-1].trips) <= _SHORT_ROW < sizes.most(free[-2].trips):
        is_costly = any(node.opcode in SLOW for node in nest.nodes) or _cost(nest) >= _COSTLY
        return free[-2 if is_costly else -1]
    return free[-1] if free else None


def _runs_along(nest: Nest, summed: Loop, kept: Loop, lanes: int) -> bool:
    """Whether more of the loads then take neighbours."""
    loads = [node.detail.place for node in nest.nodes if node.opcode == "load"]
    along, across = (sum(p.stride_of(each.counter) not in (0, 1) for p in loads) for each in (summed, kept))
    lengths = [sizes.most(each.trips) for each in (summed, kept)]
    return lengths[0] >= lanes and (along, min(lengths[1], lanes)) < (across, lanes)
