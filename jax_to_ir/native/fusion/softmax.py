"""Recognizes exp(x - max(x)) / sum(exp(x - max(x))), which is how jax.nn.softmax is written."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import Arguments, placeholder
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import MOVES, PERMUTATIONS, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan import steps

# Below these, XLA's kernels or straight-line code are as fast.
_LEAST_LENGTH, _LEAST_ELEMENTS = 16, 512
_WITH_INFINITY = ("bf16", "f16", "f32", "f64")


@dataclasses.dataclass(frozen=True)
class Softmax:
    scores: Operation
    # The reshapes and transposes from the scores to the shape of the result, which has this axis.
    moves: tuple[Operation, ...]
    axis: int
    # The `where` of jax.nn.softmax.
    mask: Operation | None
    result: Operation
    # Those that read the scores, or lead to the result and are as large.
    inside: frozenset[Operation]


def find_all(graph: Draft) -> Iterator[Softmax]:
    for operation in graph.operations:
        is_candidate = operation.opcode == "divide" and operation.dtype in ("f32", "bf16")
        with contextlib.suppress(IrregularError):
            if is_candidate and operation.size and (found := _match(graph, operation)):
                yield found


def fuse_softmaxes(graph: Draft, softmaxes: Sequence[Softmax]) -> None:
    """Those along the last axis."""
    for softmax in softmaxes:
        result, size = softmax.result, softmax.result.size
        length = result.shape[softmax.axis]
        is_last = math.prod(result.shape[softmax.axis :]) == length
        is_large = most(length) >= _LEAST_LENGTH and most(size) >= _LEAST_ELEMENTS
        if result in graph.taken or softmax.mask or not is_last or not is_large:
            continue
        arguments = Arguments()
        step = steps.Softmax(
            origin=steps.Origin(result),
            length=length,
            source=arguments.add(build.converted((softmax.scores, *softmax.moves)[-1], "f32")),
            result=placeholder("f32", result.shape),
        )
        call = RuntimeCall("softmax", flops=4 * size, transcendentals=size)
        graph.replace_by_call(result, views.dense(size), step, call, arguments)
        graph.taken |= softmax.inside


def _match(graph: Draft, divide: Operation) -> Softmax | None:
    exponential = divide.operands[0]
    if exponential.opcode != "exponential" or exponential.operands[0].opcode != "subtract":
        return None
    (subtract,) = exponential.operands
    found = (
        _reduction_in(subtract.operands[1], "maximum", -math.inf),
        _reduction_in(divide.operands[1], "add", 0),
    )
    if not found[0] or not found[1]:
        return None
    (maximum, spread_maximum), (total, spread_total) = found[0], found[1]
    # Under vmap, the maximum and the subtraction can have the axes in different orders.
    scores, moves = _before_permutations(subtract.operands[0])
    compared, other_moves = _before_permutations(maximum.operands[0])
    of_maximum = views.in_order_of(_order(compared, other_moves), _spread(maximum))
    if (
        compared is not scores
        or total.operands[0].shape != divide.shape
        or spread_total != _spread(total)
        or views.in_order_of(_order(scores, moves), spread_maximum) != of_maximum
        or _repeats(spread_maximum) != _repeats(spread_total)
    ):
        return None
    result, mask, summed = divide, None, _before_widening(total.operands[0])
    inside = {
        divide,
        exponential,
        subtract,
        maximum,
        total,
        total.operands[0],
        summed,
        *moves,
        *other_moves,
    }
    if summed is not exponential:
        last, mask = graph.only_user(divide), _mask_of(scores, -math.inf)
        others = [_mask_of(each, 0) if each else None for each in (summed, last)]
        if moves or not last or not mask or any(each is not mask for each in others):
            return None
        if summed.operands[1] is not exponential or last.operands[1] is not divide:
            return None
        inside |= {scores, compared, last}
        result, scores = last, scores.operands[1]
    # A gradient reads these too, so they would be computed twice.
    shared = inside - {result, maximum, total}
    if any(each in graph.roots or not inside.issuperset(graph.users[each]) for each in shared):
        return None
    return Softmax(scores, tuple(moves), total.dimensions[0], mask, result, frozenset(inside))


def _before_permutations(value: Operation) -> tuple[Operation, list[Operation]]:
    moves: list[Operation] = []
    while value.opcode in PERMUTATIONS:
        moves.insert(0, value)
        (value,) = value.operands
    return value, moves


def _order(source: Operation, moves: Sequence[Operation]) -> Digits:
    return functools.reduce(
        lambda digits, move: moved(move, digits), moves, views.dense(source.size)
    )


def _spread(reduce: Operation) -> Digits:
    """Which of its results each element of its operand goes into."""
    shape = reduce.operands[0].shape
    kept = [axis for axis in range(len(shape)) if axis not in reduce.dimensions]
    return views.broadcast(views.dense(reduce.size), shape, kept)


def _repeats(digits: Digits) -> list[tuple[int, int]]:
    """The size of each digit that changes nothing, and of all the digits after it."""
    return [(d.size, views.size_of(digits[i + 1 :])) for i, d in enumerate(digits) if not d.stride]


def _before_widening(value: Operation) -> Operation:
    is_widened = value.opcode == "convert" and value.operands[0].dtype == "bf16"
    return value.operands[0] if is_widened else value


def _is_filled_with(value: Operation, number: float) -> bool:
    # Any of these types holds the numbers that are asked about, and the others may not.
    while value.opcode in MOVES or (value.opcode == "convert" and value.dtype in _WITH_INFINITY):
        (value,) = value.operands
    return value.literal is not None and bool((value.literal == number).all())


def _mask_of(value: Operation, otherwise: float) -> Operation | None:
    """The predicate, if `value` is where(predicate, something, otherwise)."""
    is_masked = value.opcode == "select" and _is_filled_with(value.operands[2], otherwise)
    return value.operands[0] if is_masked else None


def _reduction_in(
    spread: Operation, opcode: str, identity: float
) -> tuple[Operation, Digits] | None:
    """The reduction over one axis that `spread` repeats, and where it has its elements from."""
    value, moves = spread, []
    while value.opcode != "reduce":
        # A convert may round it to the softmax's own type, but no further.
        if value.opcode in MOVES or (
            value.opcode == "convert" and value.dtype in (spread.dtype, "f32", "f64")
        ):
            moves += [value] * (value.opcode in MOVES)
            (value,) = value.operands
        elif value.opcode == opcode and _is_filled_with(value.operands[0], identity):
            value = value.operands[1]
        elif value.opcode == opcode and _is_filled_with(value.operands[1], identity):
            value = value.operands[0]
        else:
            return None
    is_plain = (
        len(value.dimensions) == 1
        and value.reducer == opcode
        and value.dtype in (spread.dtype, "f32")
        and _is_filled_with(value.operands[1], identity)
    )
    return (value, _order(value, moves[::-1])) if is_plain else None
