"""Runs a small function of a batch as straight-line code, with the batch across the vector lanes.

XLA would vectorize each operation along its last axis, which has only a few elements there."""

import collections
import contextlib
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build, control_flow
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Location, Operation, Type
from jax_to_ir.native.graph.rewriting import in_order, replaced, rewritten
from jax_to_ir.native.graph.sizes import is_symbolic, most
from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.expressions import Code
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import structure
from jax_to_ir.native.straight_line import batch_axes, costs, lanes, regions, suitability
from jax_to_ir.native.straight_line.lanes import RegionCode, Slot
from jax_to_ir.native.straight_line.regions import Region
from jax_to_ir.native.straight_line.scalars import UnsuitableError

# A shorter axis is more often that of a Jacobian's tangents, whose zeros merge_small_steps skips.
LEAST_BATCH = 32
_MOST_BATCH_SIZES = 3
# The costs are rough, so the lanes have to be this much cheaper.
_MOST_SHARE = 0.7
# Roughly in instructions: to move one element into its lane or out of it, and to start.
_MOVE_COST, _START_COST = 1, 200
_INSTRUCTIONS_PER_NANOSECOND = 8
# For several vectors at a time: the operations of one of the batch, and the batch for each vector.
_LONGEST_IN_TURN, _LEAST_BATCH_IN_TURN = 200, 64


def across_lanes(graph: Graph, calls: RuntimeCalls, options: Options) -> Graph:
    sizes = collections.Counter(
        size
        for each in graph.operations
        for size in dict.fromkeys(each.shape)
        if most(size) >= LEAST_BATCH
    )
    if sizes and (unrolled := rewritten(graph, _unroll_pivots)) is not graph:
        graph = structure.flattened(unrolled)
    for batch, _ in sizes.most_common(_MOST_BATCH_SIZES):
        graph = Graph(_Rewriter(graph, calls, options, batch).body(graph.entry))
    return graph


def _unroll_pivots(graph: Graph, loop: Operation) -> Operation | None:
    """JAX turns the pivots of a batch of LU factorizations into permutations in a loop."""
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips > batch_axes.MOST_ROWS:
        return None
    parts = loop.operands[0].operands
    has_pivots = any(
        batch_axes.routine_of(call) == "getrf"
        and max(map(most, part.shape[:-1]), default=0) >= LEAST_BATCH
        for part in parts
        for pivots in part.operands
        for call in pivots.operands
    )
    are_integers = all(part.dtype[0] == "s" for part in parts)
    return control_flow.unrolled(loop, counted) if has_pivots and are_integers else None


@dataclasses.dataclass
class _Rewriter:
    graph: Graph
    calls: RuntimeCalls
    options: Options
    batch: int

    def body(self, body: Computation) -> Computation:
        replacements: dict[Operation, Operation] = {}
        for holder in body:
            if holder.opcode in ("conditional", "while") and not suitability.is_fallback(holder):
                inside = tuple(map(self.body, holder.computations))
                if inside != holder.computations:
                    replacements[holder] = holder.but(computations=inside)
        found, ordered = regions.find(self.graph, body, self.batch)
        stored = {each for region in found for each in region.results}
        for region in found:
            with contextlib.suppress(UnsuitableError):
                replacements |= self._as_call(region, stored)
        return replaced(ordered, replacements) if replacements else body

    def _as_call(self, region: Region, stored: set[Operation]) -> dict[Operation, Operation]:
        """Nothing, unless that should be faster."""
        target, widest = self.options.target, self.options.wider_target or self.options.target
        floats = target.vector_bytes // 4
        largest = list(map(_at_its_largest, region.axes))
        budget = _MOST_SHARE * sum(costs.of_batched(each, floats) for each in largest)
        budget -= _START_COST + _MOVE_COST * sum(most(each.size) for each in region.results)
        # Skipping zeros rarely saves more than three quarters.
        if not region.results or sum(costs.in_lanes(o, floats) for o in largest) / 4 > budget:
            return {}
        in_turn = self._vectors_in_turn(largest)
        made = RegionCode(self.graph, region, stored, in_turn * widest.vector_bytes)
        batched = (slot.array for slot in made.operands if slot.axis is not None)
        has_tangents = not self.graph.constants.isdisjoint(batched)
        if has_tangents and all(map(suitability.is_small, largest)):
            return {}
        width = made.lanes * target.vector_bytes // widest.vector_bytes
        is_sparse = self.options.settings.choice("straight_line") == "sparse"
        codes, cost = made.cheapest(sorted({width, made.lanes}), is_sparse)
        cost *= in_turn * -(-most(self.batch) // width)
        cost += _MOVE_COST * sum(most(slot.array.size) for slot in made.operands)
        return self._call(region, made, codes, width, cost) if cost <= budget else {}

    def _vectors_in_turn(self, operations: Sequence[Operation]) -> int:
        """With one, each step of a mathematical function would wait for the last."""
        if is_symbolic(self.batch) or all(
            o.opcode not in expressions.FUNCTIONS for o in operations
        ):
            return 1
        is_short = sum(costs.in_lanes(each, self.batch) for each in operations) <= _LONGEST_IN_TURN
        return next((n for n in (4, 2) if is_short and self.batch >= n * _LEAST_BATCH_IN_TURN), 1)

    def _call(
        self, region: Region, made: RegionCode, codes: list[Code], width: int, cost: float
    ) -> dict[Operation, Operation]:
        arguments, (code, *wider) = Arguments(), codes
        results = [placeholder(o.dtype, o.shape, i) for i, o in enumerate(region.results)]
        held = [placeholder("pred", (), len(results))] if code.guards else []
        located = next((o for o in reversed(list(region.axes)) if o.location.stack), None)
        step = steps.InLanes(
            origin=steps.Origin(located or region.results[0]),
            code=code,
            batch=self.batch,
            lanes=width,
            wider_code=wider[0] if wider else None,
            tile_lanes=made.lanes,
            tile_bytes=made.tile_bytes,
            nanoseconds=int(cost / _INSTRUCTIONS_PER_NANOSECOND) * self.batch // most(self.batch),
            operands=tuple(_described(each, arguments.add(each.array)) for each in made.operands),
            results=tuple(map(_described, made.results, results)),
            guards_held=held[0] if held else None,
        )
        call = RuntimeCall("in_lanes", *(count * self.batch for count in _arithmetic(code)))
        values = self.calls.add_with_results(step, call, arguments, results + held)
        if held:
            outside = {*arguments.values, *self.graph.passed_in}
            values = _unless_a_guard_failed(values[-1], values[:-1], region, outside)
        return dict(zip(region.results, values, strict=True))


def _at_its_largest(operation: Operation) -> Operation:
    """With its operands, for the costs."""

    def largest(of_type: Type) -> dict[str, Any]:
        elements = tuple(each._replace(**largest(each)) for each in of_type.elements)
        return {"shape": tuple(map(most, of_type.shape)), "elements": elements}

    if not operation.touches_symbolic:
        return operation
    operands = tuple(each.but(**largest(each.type)) for each in operation.operands)
    return operation.but(**largest(operation.type), operands=operands)


def _arithmetic(code: Code) -> tuple[int, int]:
    """Its FLOPs and its transcendental functions, for one of the batch."""
    opcodes = [n.opcode for n in expressions.in_order(code.early_stores) if n.dtype[0] == "f"]
    slow = sum(
        each in expressions.POLYNOMIAL_OPCODES | expressions.LIBM_OPCODES for each in opcodes
    )
    return sum(each not in ("constant", "gather", "load", "store") for each in opcodes) - slow, slow


def _described(slot: Slot, buffer: Buffer) -> steps.BatchedArray:
    outer, inner = lanes.sizes_around(slot)
    return steps.BatchedArray(buffer, outer, inner, slot.width, slot.offset, slot.axis is not None)


def _unless_a_guard_failed(
    held: Operation, values: Sequence[Operation], region: Region, outside: set[Operation]
) -> list[Operation]:
    """Then the region's own operations give the results."""
    inside = dict.fromkeys(in_order(region.results, known=outside))
    read = list(dict.fromkeys(o for each in inside for o in each.operands if o not in inside))

    def compute(argument: Operation) -> Operation:
        copies: dict[Operation, Operation] = dict(
            zip(read, build.elements_of(argument), strict=True)
        )
        for each in inside:
            copies[each] = each.but(operands=tuple(copies[operand] for operand in each.operands))
        return flat(copies[each] for each in region.results)

    def flat(arrays: Iterable[Operation]) -> Operation:
        """XLA would give a branch's results the layouts that suit the slow one."""
        return build.tuple_of(*(build.reshaped(each, [each.size]) for each in arrays))

    fast, slow = flat(values), build.tuple_of(*read)
    branches = (
        build.function(lambda argument: build.tuple_of(*build.elements_of(argument)), fast.type),
        build.function(compute, slow.type),
    )
    location = Location(suitability.FALLBACK_SCOPE, region.results[0].location.stack)
    chosen = build.operation(
        "conditional", fast.type, held, fast, slow, computations=branches, location=location
    )
    pairs = zip(build.elements_of(chosen), values, strict=True)
    return [build.reshaped(each, like.shape) for each, like in pairs]
