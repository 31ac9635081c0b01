"""Recognizes exp(x - max(x)) / sum(exp(x - max(x))), which is how jax.nn.softmax is written."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from jax_to_ir.hlo.runtime_calls import FusedCall
from jax_to_ir.native.fusion.edits import Edit, Edits, placeholder
from jax_to_ir.native.fusion.graph import MOVES, Graph, is_same, moved, size_of
from jax_to_ir.native.plan import steps, views
from jax_to_ir.native.plan.operations import Operation
from jax_to_ir.native.plan.views import Digits, IrregularError

# Below these, XLA's kernels or straight-line code are as fast.
_LEAST_LENGTH, _LEAST_ELEMENTS = 16, 512


@dataclasses.dataclass(frozen=True)
class Softmax:
    scores: Operation
    axis: int
    # The `where` of jax.nn.softmax.
    mask: Operation | None
    result: Operation
    # Those that read the scores, or lead to the result and are as large.
    inside: frozenset[Operation]


def find_all(graph: Graph) -> Iterator[Softmax]:
    for operation in graph.operations:
        is_candidate = operation.opcode == "divide" and operation.dtype in ("f32", "bf16")
        if is_candidate and size_of(operation) and (found := _match(graph, operation)):
            yield found


def fuse_softmaxes(graph: Graph, edits: Edits, softmaxes: Sequence[Softmax]) -> None:
    """Those along the last axis."""
    for softmax in softmaxes:
        result, size = softmax.result, size_of(softmax.result)
        length = result.shape[softmax.axis]
        is_last = math.prod(result.shape[softmax.axis :]) == length
        is_large = length >= _LEAST_LENGTH and size >= _LEAST_ELEMENTS
        if result in graph.taken or softmax.mask or not is_last or not is_large:
            continue
        edit = Edit()
        step = steps.Softmax(
            origin=steps.Origin(result),
            length=length,
            source=edit.argument(edit.converted(edit.read(softmax.scores), "f32")),
            result=placeholder(None, "f32", result.shape),
        )
        call = FusedCall("softmax", flops=4 * size, transcendentals=size)
        edits.replace_by_call(edit, result, views.dense(size), step, call)
        graph.taken |= softmax.inside


def _match(graph: Graph, divide: Operation) -> Softmax | None:
    exponential = divide.operands[0]
    if exponential.opcode != "exponential" or exponential.operands[0].opcode != "subtract":
        return None
    (subtract,) = exponential.operands
    maximum = _reduction_in(subtract.operands[1], "maximum", -math.inf)
    total = _reduction_in(divide.operands[1], "add", 0)
    if not maximum or not total or maximum.dimensions != total.dimensions:
        return None
    scores, result, mask = subtract.operands[0], divide, None
    summed, compared = _before_widening(total.operands[0]), maximum.operands[0]
    inside = {divide, exponential, subtract, maximum, total, total.operands[0], summed}
    if summed is not exponential:
        last = graph.only_user(divide)
        mask = _mask_of(scores, -math.inf)
        others = [_mask_of(each, 0) if each else None for each in (summed, last)]
        if not last or not mask or not all(each and is_same(each, mask) for each in others):
            return None
        if summed.operands[1] is not exponential or last.operands[1] is not divide:
            return None
        inside |= {scores, compared, last}
        result = last
    if not is_same(compared, scores):
        return None
    # A gradient reads these too, so they would be computed twice.
    shared = inside - {result, maximum, total}
    if any(each in graph.roots or not inside.issuperset(graph.users[each]) for each in shared):
        return None
    scores = scores.operands[1] if mask else scores
    return Softmax(scores, maximum.dimensions[0], mask, result, frozenset(inside))


def _before_widening(value: Operation) -> Operation:
    is_widened = value.opcode == "convert" and value.operands[0].dtype == "bf16"
    return value.operands[0] if is_widened else value


def _is_filled_with(value: Operation, number: float) -> bool:
    while value.opcode in (*MOVES, "convert"):
        (value,) = value.operands
    return value.literal is not None and bool((value.literal == number).all())


def _mask_of(value: Operation, otherwise: float) -> Operation | None:
    """The predicate, if `value` is where(predicate, something, otherwise)."""
    is_masked = value.opcode == "select" and _is_filled_with(value.operands[2], otherwise)
    return value.operands[0] if is_masked else None


def _reduction_in(spread: Operation, opcode: str, identity: float) -> Operation | None:
    """The reduction over one axis that `spread` repeats along that axis."""
    value, moves = spread, []
    while value.opcode != "reduce":
        if value.opcode in (*MOVES, "convert"):
            moves += [value] * (value.opcode in MOVES)
            (value,) = value.operands
        elif value.opcode == opcode and _is_filled_with(value.operands[0], identity):
            value = value.operands[1]
        elif value.opcode == opcode and _is_filled_with(value.operands[1], identity):
            value = value.operands[0]
        else:
            return None
    if len(value.dimensions) != 1 or value.reducer != opcode or value.operands[0].shape != spread.shape:
        return None
    kept = [axis for axis in range(len(spread.shape)) if axis not in value.dimensions]
    digits: Digits = views.dense(size_of(value))
    expected = views.broadcast(digits, spread.shape, kept)
    try:
        for move in reversed(moves):
            digits = moved(move, digits)
    except IrregularError:
        return None
    return value if digits == expected and _is_filled_with(value.operands[1], identity) else None
