"""Merges the loops of a nest, and chooses one for the vectors and one for the threads."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Access, Affine, Loop, Nest
from jax_to_ir.native.targets import Target

SLOW = expressions.POLYNOMIAL_OPCODES | expressions.LIBM_OPCODES
# Roughly in instructions, of which a nanosecond has this many for each lane.
_SLOW_COST, _COST_PER_NANOSECOND = 16, 24
# Of moving one lane by itself, and of joining the lanes of an accumulator.
_SCATTERED_COST, _FOLDING_COST = 1.5, 8
# Several vectors at a time hide the latency of a short chain of additions.
_MOST_UNROLLED_COST, _UNROLLED = 12, 4
_LEAST_ROUNDS = 8
# A larger body would not fit the cache of instructions several times.
_MOST_COST_IN_TURN = 1000


def scheduled(nest: Nest, target: Target, may_be_shared: bool) -> Nest:
    places = [node.detail.place for node in nest.nodes if isinstance(node.detail, Access)]
    outer, inner = (_merged(nest, each, places) for each in (nest.outer, nest.inner))
    nest = dataclasses.replace(nest, outer=outer, inner=inner)
    lanes = target.vector_bytes // 4
    if not target.is_bare_metal and (loop := _vectorized(nest, lanes)):
        is_long = sizes.most(loop.trips) >= 4 * _UNROLLED * lanes
        is_light = _cost(nest) <= _MOST_UNROLLED_COST and not _count_scattered(nest, loop)
        is_scan = loop in nest.inner and any(node.opcode == "prefix" for node in nest.nodes)
        if nest.accumulators and is_long and is_light and not is_scan:
            lanes *= _UNROLLED
        elif not nest.accumulators:
            lanes *= _vectors_in_turn(nest, loop, lanes)
        nest = dataclasses.replace(nest, vectorized=loop.counter, lanes=lanes)
    if may_be_shared and outer and not nest.in_order:
        rows = [each for each in outer if each.counter is not nest.vectorized] or outer
        longest = max(rows, key=lambda each: sizes.most(each.trips))
        nest = dataclasses.replace(nest, shared=longest.counter)
    return nest


def widened(nest: Nest, lanes: int) -> Nest:
    """For a target with that many. Where lanes share a sum, their number decides its last bits."""
    loop = next((each for each in nest.outer if each.counter is nest.vectorized), None)
    if not loop or sizes.most(loop.trips) < lanes:
        return nest
    lanes *= _vectors_in_turn(nest, loop, lanes)
    return dataclasses.replace(nest, lanes=max(lanes, nest.lanes))


def trips(nest: Nest) -> int:
    return math.prod(loop.trips for loop in nest.outer + nest.inner)


def nanoseconds(nest: Nest) -> int:
    return trips(nest) * (_cost(nest) + _COST_PER_NANOSECOND) // (2 * _COST_PER_NANOSECOND)


def _cost(nest: Nest) -> int:
    return sum(_SLOW_COST if n.opcode in SLOW else n.opcode != "constant" for n in nest.nodes)


def _vectors_in_turn(nest: Nest, loop: Loop, lanes: int) -> int:
    """With one, each step of a mathematical function or of random bits waits for the last."""
    opcodes = [node.opcode for node in nest.nodes]
    is_chain = opcodes.count("xor") >= _LEAST_ROUNDS or not expressions.FUNCTIONS.isdisjoint(
        opcodes
    )
    if not is_chain or _cost(nest) > _MOST_COST_IN_TURN or _count_scattered(nest, loop):
        return 1
    counts = (4, 2) if lanes >= 16 else (2,)  # AVX-512 has twice the registers.
    return next((n for n in counts if sizes.most(loop.trips) >= 4 * n * lanes), 1)


def _merged(nest: Nest, loops: Sequence[Loop], places: Sequence[Affine]) -> tuple[Loop, ...]:
    backwards: list[Loop] = []
    for loop in reversed(loops):
        inside = backwards[-1] if backwards else None
        if (
            inside
            and (loop.counter in nest.in_order) == (inside.counter in nest.in_order)
            and all(
                p.stride_of(loop.counter) == p.stride_of(inside.counter) * inside.trips
                for p in places
            )
        ):
            backwards[-1] = Loop(inside.counter, loop.trips * inside.trips)
        else:
            backwards.append(loop)
    return tuple(reversed(backwards))


def _vectorized(nest: Nest, lanes: int) -> Loop | None:
    if any(node.dtype == "u128" for node in nest.nodes):
        return None
    free = [loop for loop in nest.outer if loop.counter not in nest.in_order]
    candidates = [*free[-1:], *nest.inner[-1:] * bool(nest.joined_by), *free[-2:-1]]
    return min(candidates, key=lambda loop: _cost_along(nest, loop, lanes), default=None)


def _cost_along(nest: Nest, loop: Loop, lanes: int) -> float:
    """Of one trip, if that loop is vectorized."""
    length = max(sizes.most(loop.trips), 1)
    used = length / -(-length // lanes)
    folding = _FOLDING_COST / length if loop in nest.inner else 0
    return _cost(nest) / used + _SCATTERED_COST * _count_scattered(nest, loop) + folding


def _count_scattered(nest: Nest, loop: Loop) -> int:
    """The loads and stores whose lanes would not be neighbours in memory."""
    varying: set[Node] = set()
    scattered = 0
    for node in nest.nodes:
        stride = node.detail.place.stride_of(loop.counter) if isinstance(node.detail, Access) else 0
        if stride or varying.intersection(node.operands):
            varying.add(node)
        if node.opcode in ("load", "reload", "store"):
            is_gathered = varying.intersection(node.detail.place.nodes) or stride not in (-1, 0, 1)
            is_once = node.opcode == "store" and any(
                o.opcode == "final" for o in expressions.in_order([node])
            )
            scattered += bool(is_gathered) and not is_once
    return scattered
