"""XLA's simplifications of arithmetic that change results, such as `x * mask` to a select.

jax.jit makes them, so we owe them to every operation that a matcher takes away from XLA. XLA rounds
each operation on a type narrower than f32, and so simplifies next to nothing there."""

from collections.abc import Callable

import numpy as np

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import MOVES, Graph, is_filled_with, scalar_in
from jax_to_ir.native.graph.build import apply, filled
from jax_to_ir.native.graph.operations import Array, Operation

# These are exactly rounded, and so the same on every build host.
_FOLDED = {
    "abs": np.abs,
    "add": np.add,
    "divide": np.divide,
    "multiply": np.multiply,
    "negate": np.negative,
    "sqrt": np.sqrt,
    "subtract": np.subtract,
}


def simplify(graph: Graph, operation: Operation) -> Operation | None:
    if not operation.is_f32_or_f64 or not operation.operands:
        return None
    numbers = [_number(operand) for operand in operation.operands]
    with np.errstate(all="ignore"):
        if operation.opcode in _FOLDED and all(number is not None for number in numbers):
            return filled(operation, _FOLDED[operation.opcode](*numbers))
        if (
            operation.opcode == "convert"
            and numbers[0] is not None
            and numbers[0].dtype.kind in "fi"
        ):
            return filled(operation, numbers[0])
        rule = _RULES.get(operation.opcode)
        return rule(graph, *operation.operands) if rule else None


def _number(value: Operation) -> Array | None:
    """What all of its elements are."""
    scalar = scalar_in(value)
    return scalar.value.reshape(()) if scalar and scalar.value is not None else None


def _with_number(value: Operation, opcode: str) -> tuple[Operation, Operation] | None:
    """The other operand and the number, if it adds a number or multiplies by one."""
    pairs = (value.operands, value.operands[::-1]) if value.opcode == opcode else ()
    return next(((other, number) for other, number in pairs if scalar_in(number)), None)


def _add(graph: Graph, a: Operation, b: Operation) -> Operation | None:
    if scalar_in(a):
        a, b = b, a
    if not scalar_in(b):
        return None
    if is_filled_with(b, 0):
        return a
    if inner := _with_number(a, "add"):
        return apply("add", inner[0], apply("add", inner[1], b))
    if a.opcode == "subtract" and scalar_in(a.operands[0]):
        return apply("subtract", apply("add", a.operands[0], b), a.operands[1])
    return None


def _subtract(graph: Graph, a: Operation, b: Operation) -> Operation | None:
    return None if (number := _number(b)) is None else apply("add", a, filled(b, -number))


def _multiply(graph: Graph, a: Operation, b: Operation) -> Operation | None:
    for value, factor in ((a, b), (b, a)):
        if is_filled_with(factor, 1):
            return value
        # XLA multiplies by a number before it moves an array, and so finds a mask behind the moves.
        if mask := _mask_in(factor, through_moves=bool(scalar_in(value))):
            return apply("select", mask, value, filled(value, 0))
        if scalar_in(factor) and (inner := _with_number(value, "multiply")):
            return apply("multiply", inner[0], apply("multiply", inner[1], factor))
    scaled = [_with_number(side, "multiply") for side in (a, b) if graph.only_user(side)]
    if len(scaled) == 2 and scaled[0] and scaled[1]:
        values, numbers = zip(scaled[0], scaled[1], strict=True)
        return apply("multiply", apply("multiply", *values), apply("multiply", *numbers))
    if a.opcode == b.opcode == "exponential":
        return apply("exponential", apply("add", *a.operands, *b.operands))
    return None


def _mask_in(value: Operation, through_moves: bool) -> Operation | None:
    """The booleans that `value` converts, with the same moves."""
    if value.opcode == "convert":
        return value.operands[0] if value.operands[0].dtype == "pred" else None
    mask = _mask_in(value.operands[0], True) if through_moves and value.opcode in MOVES else None
    return value.but(dtype="pred", operands=(mask,)) if mask else None


def _divide(graph: Graph, a: Operation, b: Operation) -> Operation | None:
    # XLA does this for any broadcast, but the reciprocal of a sum would only hide a softmax.
    source = b.operands[0] if b.opcode == "broadcast" else b
    if source.value is not None:
        inverse = build.constant(1 / source.value, b.dtype)
        return apply("multiply", a, inverse if source is b else b.but(operands=(inverse,)))
    match b.opcode:
        case "exponential" if a.opcode == "exponential":
            return apply("exponential", apply("subtract", *a.operands, *b.operands))
        case "exponential":
            return apply("multiply", a, apply("exponential", apply("negate", *b.operands)))
        case "power":
            base, exponent = b.operands
            return apply("multiply", a, apply("power", base, apply("negate", exponent)))
        case "sqrt" | "rsqrt" if graph.only_user(b):
            inverse_root = {"sqrt": "rsqrt", "rsqrt": "sqrt"}[b.opcode]
            return apply("multiply", a, apply(inverse_root, *b.operands))
        case "divide" if a.opcode == "divide":
            (above, below), (over, under) = a.operands, b.operands
            return apply("divide", apply("multiply", above, under), apply("multiply", below, over))
        case "divide":
            return apply("divide", apply("multiply", a, b.operands[1]), b.operands[0])
    if a.opcode == "divide" and "broadcast" not in (b.opcode, a.operands[1].opcode):
        return apply("divide", a.operands[0], apply("multiply", a.operands[1], b))
    return None


def _log(graph: Graph, a: Operation) -> Operation | None:
    if a.opcode in ("sqrt", "rsqrt"):
        half = filled(a, 0.5 if a.opcode == "sqrt" else -0.5)
        return apply("multiply", apply("log", *a.operands), half)
    return a.operands[0] if a.opcode == "exponential" else None


def _power(graph: Graph, a: Operation, b: Operation) -> Operation | None:
    if a.opcode == "exponential":
        return apply("exponential", apply("multiply", *a.operands, b))
    square = apply("multiply", a, a)
    by_exponent = {
        -1: apply("divide", filled(a, 1), a),
        0: filled(a, 1),
        1: a,
        2: square,
        3: apply("multiply", a, square),
    }
    return next((each for n, each in by_exponent.items() if is_filled_with(b, n)), None)


def _sqrt(graph: Graph, a: Operation) -> Operation | None:
    is_square = a.opcode == "multiply" and a.operands[0] is a.operands[1]
    return apply("abs", a.operands[0]) if is_square else None


_RULES: dict[str, Callable[..., Operation | None]] = {
    "add": _add,
    "divide": _divide,
    "log": _log,
    "multiply": _multiply,
    "power": _power,
    "sqrt": _sqrt,
    "subtract": _subtract,
}
