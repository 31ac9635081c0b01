"""JAX's derivative of softplus(x) is exp(x - softplus(x)), which is the logistic function of x.

That needs only a division, after the exponential that softplus has too."""

from jax_to_ir.native.graph.analysis import Graph, is_filled_with
from jax_to_ir.native.graph.build import apply, compare, filled, transposed
from jax_to_ir.native.graph.operations import Operation


def derivative_to_logistic(graph: Graph, operation: Operation) -> Operation | None:
    """log_sigmoid and the losses that are made of it call softplus."""
    if operation.opcode != "exponential" or not operation.is_f32_or_f64:
        return None
    (difference,) = operation.operands
    if difference.opcode != "subtract":
        return None
    first, second = map(_before_zeroing_infinity, difference.operands)
    if not first or not second or first[1] != second[1]:
        return None
    x, order = first
    if not (small := _exponential_in(second[0], x)):
        return None
    above = apply("select", compare(x, "GE", filled(x, 0)), filled(x, 1), small)
    return transposed(apply("divide", above, apply("add", small, filled(x, 1))), order)


def _before_zeroing_infinity(value: Operation) -> tuple[Operation, tuple[int, ...]] | None:
    """The x of where(x == inf, 0, x), and the order that `vmap` put its axes in."""
    if value.opcode != "select":
        return None
    (test, zero, x), order = value.operands, tuple[int, ...]()
    if test.opcode == x.opcode == "transpose" and test.dimensions == x.dimensions:
        order, (test,), (x,) = x.dimensions, test.operands, x.operands
    is_infinite = _compares(test, x, "EQ") and is_filled_with(test.operands[1], float("inf"))
    return (x, order) if is_infinite and is_filled_with(zero, 0) else None


def _exponential_in(value: Operation, x: Operation) -> Operation | None:
    """That of where(x != x, x, max(x, 0) + log1p(exp(-|x|)))."""
    if value.opcode != "select" or value.operands[2].opcode != "add":
        return None
    test, if_nan, total = value.operands
    larger, inner = total.operands
    steps = []
    for opcode in ("log-plus-one", "exponential", "negate", "abs"):
        if inner.opcode != opcode:
            return None
        steps.append(inner)
        (inner,) = inner.operands
    is_softplus = (
        _compares(test, x, "NE")
        and larger.opcode == "maximum"
        and is_filled_with(larger.operands[1], 0)
        and test.operands[1] is if_nan is larger.operands[0] is inner is x
    )
    return steps[1] if is_softplus else None


def _compares(test: Operation, x: Operation, direction: str) -> bool:
    is_plain = (
        test.attributes.get("comparison_direction") == direction and not test.compares_totally
    )
    return is_plain and test.operands[0] is x
