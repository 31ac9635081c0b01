"""Keeps a function away from what the pinned jaxlib miscompiles.

Most faults show only after XLA has simplified a program, so a guard applies to every operation that
could become part of one. //tests/guards:guards_test fails when a new pin no longer needs one."""

import math

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import MOVES, Graph, is_filled_with
from jax_to_ir.native.graph.control_flow import index_in_state
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import most

# For the other reducers, counting the initial value twice changes nothing.
IDENTITIES = {"add": 0, "multiply": 1, "xor": 0}
# XLA adds a smaller window in one sequence, and rounds as jax.jit does.
_LEAST_SPLIT_WINDOW = 16
_MAY_PASS_FOR_NON_NEGATIVE = frozenset(
    {"abs", "clamp", "exponential", "maximum", "minimum", "multiply", "power", "select", "sqrt"}
)


def separate_initial_value(graph: Graph, reduce: Operation) -> Operation | None:
    """A reduction that is done in parts would count its initial value once for each."""
    if reduce.opcode not in ("reduce", "reduce-window") or reduce.dtype == "tuple":
        return None
    if reduce.window and most(math.prod(axis.size for axis in reduce.window)) < _LEAST_SPLIT_WINDOW:
        return None
    (array, initial), reducer = reduce.operands, reduce.reducer or ""
    if reducer not in IDENTITIES or is_filled_with(initial, IDENTITIES[reducer]):
        return None
    plain = reduce.but(operands=(array, build.constant(IDENTITIES[reducer], reduce.dtype)))
    return build.apply(reducer, build.broadcast(initial, reduce.shape), plain)


def keep_comparison_with_zero(graph: Graph, compare: Operation) -> Operation | None:
    """XLA takes `x >= 0` to be true if x is an abs, a square or the like, though x may be NaN."""
    direction = compare.attributes.get("comparison_direction")
    if direction not in ("GE", "LE") or compare.compares_totally:
        return None
    value, zero = compare.operands if direction == "GE" else compare.operands[::-1]
    may_be_folded = _source(value).opcode in _MAY_PASS_FOR_NON_NEGATIVE
    if value.dtype[0] not in "bf" or not may_be_folded or not is_filled_with(_source(zero), 0):
        return None
    return build.compare(build.apply("negate", value), "LE", zero)


def hide_irregular_trip_count(graph: Graph, loop: Operation) -> Operation | None:
    """XLA's formulas for a trip count overlook that a counter can wrap around."""
    if loop.opcode != "while" or _counts_regularly(loop):
        return None
    body, condition = loop.computations
    return loop.but(computations=(body, (*condition, build.behind_barrier(condition[-1]))))


def keep_ties_in_order(graph: Graph, sort: Operation) -> Operation | None:
    """XLA makes an unstable sort of approx_max_k. jax.jit has given the first of equal values."""
    if sort.opcode != "sort" or not sort.location.scope.endswith("approx_top_k"):
        return None
    return sort.but(attributes={**sort.attributes, "is_stable": True})


RULES = (
    separate_initial_value,
    keep_comparison_with_zero,
    hide_irregular_trip_count,
    keep_ties_in_order,
)


def _source(value: Operation) -> Operation:
    while value.opcode in (*MOVES, "convert"):
        (value,) = value.operands
    return value


def _counts_regularly(loop: Operation) -> bool:
    """Up to a bound in steps of 1, or down in a signed type, for which XLA tries out the trips."""
    state, test = (computation[-1] for computation in loop.computations)
    if state.opcode != "tuple" or test.opcode != "compare":
        return False
    if (index := index_in_state(test.operands[0])) is None:
        return False
    counter = state.operands[index]
    if counter.opcode not in ("add", "subtract") or index_in_state(counter.operands[0]) != index:
        return False
    if counter.dtype[0] not in "su" or counter.operands[1].value is None:
        return False
    step = counter.operands[1].value.item() * (1 if counter.opcode == "add" else -1)
    has_upper_bound = test.attributes["comparison_direction"] in ("LT", "LE")
    return bool((step == 1 and has_upper_bound) or (step < 0 and counter.dtype[0] == "s"))
