"""What a reduction or a cumulative sum keeps from one element to the next."""

import dataclasses
import enum
import math

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.analysis import is_filled_with
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.loops import arithmetic
from jax_to_ir.native.loops.arithmetic import converted, node
from jax_to_ir.native.loops.elements import Elements
from jax_to_ir.native.loops.positions import Position
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Accumulator, Nest
from jax_to_ir.native.simplify.guards import IDENTITIES
from jax_to_ir.native.targets import Target

# jax.jit adds no more terms than this one after another.
_LONGEST_PLAIN_SUM = 32


class Summation(enum.Enum):
    PLAIN = "plain"
    IN_F64 = "in f64"
    COMPENSATED = "compensated"


@dataclasses.dataclass(frozen=True)
class Sums:
    accumulators: tuple[Accumulator, ...]
    results: list[Node]
    joined_by: str | None


def summation_for(reduce: Operation, plain: Nest, target: Target) -> Summation:
    """`plain` is its nest as it would run without care."""
    if reduce.reducer != "add" or not reduce.is_f32_or_f64:
        return Summation.PLAIN
    shared = None if reduce.window else plain.vectorized
    trips = (
        (sizes.most(each.trips), plain.lanes if each.counter is shared else 1)
        for each in plain.inner
    )
    if math.prod(-(-count // lanes) for count, lanes in trips) <= _LONGEST_PLAIN_SUM:
        return Summation.PLAIN
    return (
        Summation.IN_F64
        if reduce.dtype == "f32" and not target.is_bare_metal
        else Summation.COMPENSATED
    )


def of(
    reduce: Operation,
    elements: Elements,
    position: Position,
    summation: Summation,
    may_scan: bool = False,
) -> Sums:
    """A cumulative sum has a result for each trip. With `may_scan`, lanes can share one sum."""
    count, reducer = len(reduce.operands) // 2, reduce.reducer
    terms = [elements.at(each, position) for each in reduce.operands[:count]]
    initials = [elements.at(each, Position()) for each in reduce.operands[count:]]
    if summation is Summation.IN_F64:
        terms, initials = ([converted(each[0], "f64")] for each in (terms, initials))
    if is_compensated := summation is Summation.COMPENSATED:
        initials.append(arithmetic.number(0, reduce.dtype))
    carried = [Node("carried", each.dtype) for each in initials]
    if is_scan := may_scan and reducer in IDENTITIES and not is_compensated:
        prefix = Node("prefix", terms[0].dtype, (terms[0],), reducer)
        updates = [node(str(reducer), node("latest", carried[0]), prefix)]
    elif is_compensated:
        updates = _compensated(carried[0], carried[1], terms[0])
    elif summation is Summation.IN_F64:
        updates = [node("add", *carried, *terms)]
    else:
        updates = arithmetic.called(reduce, reduce.computations[0], [*carried, *terms])
    finals = [Node("final", each.dtype) for each in initials]
    results = updates if reduce.window else finals
    if is_compensated:  # What was rounded off is NaN if the sum is not finite.
        total, lost = results
        results = [
            node("select", arithmetic.compared(lost, "EQ", lost), node("add", total, lost), total)
        ]
    elif summation is Summation.IN_F64:
        results = [converted(results[0], "f32")]
    # Each lane starts from the initial value.
    starts_anew = reducer not in IDENTITIES or is_filled_with(
        reduce.operands[1], IDENTITIES[reducer]
    )
    accumulators = tuple(map(Accumulator, carried, finals, initials, updates))
    may_share_lanes = is_scan if reduce.window else starts_anew
    return Sums(accumulators, results, reducer if may_share_lanes else None)


def _compensated(total: Node, lost: Node, term: Node) -> list[Node]:
    after = node("add", total, term)
    taken = node("subtract", after, total)
    of_total = node("subtract", total, node("subtract", after, taken))
    return [after, node("add", lost, node("add", of_total, node("subtract", term, taken)))]
