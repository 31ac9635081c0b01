"""Recognizes weights that a program widens from 16, 8 or 4 bits and scales before it uses them."""

import dataclasses
import math

from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import Arguments
from jax_to_ir.native.fusion.tile_functions import ToResult
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import MOVES, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.steps import NarrowWeights
from jax_to_ir.native.targets import Target
from jax_to_ir.signature.dtypes import bits_of

# Smaller weights cost little in f32, which is faster while they are in the cache.
LEAST_ELEMENTS = 4096

_RANGES = {"s4": (-8, 7), "u4": (0, 15), "s8": (-128, 127), "u8": (0, 255)}
_MOST_DEPTH = 16


@dataclasses.dataclass(frozen=True)
class _Array:
    source: Operation
    # Of [k, n].
    digits: Digits


@dataclasses.dataclass(frozen=True)
class Dequantized:
    """(weights - zero_points) * scales, as a matrix of k rows and n columns."""

    encoding: str
    weights: _Array
    scales: _Array | None = None
    zero_points: _Array | None = None
    # Whether the program adds `zero_points`.
    is_offset: bool = False

    def group_size(self, k: int, n: int) -> int:
        """How many neighbouring rows share their scales and zero points."""
        size = k
        for table in filter(None, (self.scales, self.zero_points)):
            rows, _ = views.by_axis(table.digits, (k, n))
            size = math.gcd(size, rows[-1].size if rows and not rows[-1].stride else 1)
        return size

    def pass_to(
        self, arguments: Arguments, k: int, n: int, target: Target
    ) -> tuple[Operation, Digits, NarrowWeights]:
        """Passes the tables. Returns the weights, their digits, and the rest."""
        group_size = self.group_size(k, n)

        def table(array: _Array | None, is_negated: bool = False) -> Buffer | None:
            if not array:
                return None
            groups, _, columns = views.by_axis(array.digits, (k // group_size, group_size, n))
            value = build.converted(array.source, "f32")
            value = build.apply("negate", value) if is_negated else value
            value = build.rearranged(value, views.merged(groups, columns))
            value = build.reshaped(value, (k // group_size, n))
            return arguments.add(_in_panels(value, target.panel_bytes // 4))

        value, digits = self.weights.source, self.weights.digits
        if bits_of(value.dtype) not in (4, 8) and self.encoding != "bf16":
            value = build.converted(value, f"{self.encoding[0]}8")
        if any(len(axis) > 1 for axis in views.by_axis(digits, (k, n))):
            value, digits = build.rearranged(value, digits), views.dense(k * n)
        tables = table(self.scales), table(self.zero_points, self.is_offset)
        return value, digits, NarrowWeights(self.encoding, group_size, *tables)


def _in_panels(matrix: Operation, lanes: int) -> Operation:
    rows, columns = matrix.shape
    matrix = build.padded(matrix, build.constant(0, "f32"), [(0, 0), (0, -columns % lanes)])
    return build.transposed(build.reshaped(matrix, (rows, -(-columns // lanes), lanes)), (1, 0, 2))


def match(
    graph: Draft, matrix: Operation, to_matrix: ToResult, k: int, n: int, result_type: str
) -> Dequantized | None:
    """`to_matrix` takes the digits of `matrix` to those of [k, n]."""
    try:
        found = _peel(graph, matrix, to_matrix, may_round=result_type == "bf16")
        if not found or found.weights.source.size < LEAST_ELEMENTS:
            return None
        views.by_axis(found.weights.digits, (k, n))
        group_size = found.group_size(k, n)
    except IrregularError:
        return None
    return found if group_size == k or not group_size % (32 // bits_of(found.encoding)) else None


def _peel(
    graph: Draft, value: Operation, to_matrix: ToResult, may_round: bool
) -> Dequantized | None:
    """We compute in f32, which is right for bf16 arithmetic only if the result is bf16 too."""

    def array(of: Operation) -> _Array:
        source, digits = graph.source_of(of)
        return _Array(source, to_matrix(digits))

    def inner(operand: Operation) -> Dequantized | None:
        return _peel(graph, operand, to_matrix, may_round)

    if value in graph.taken or value.is_symbolic:
        return None
    if value.opcode in MOVES:
        return _peel(graph, value.operands[0], lambda d: to_matrix(moved(value, d)), may_round)
    if encoding := _integer_encoding(value):
        return Dequantized(encoding, array(value))
    is_exact = (
        value.dtype == "f32" or (value.dtype == "bf16" and may_round) or _is_exact_integer(value)
    )
    if value.opcode == "convert" and (is_exact or value.dtype == "bf16"):
        found = inner(value.operands[0])
        is_plain = found and not found.scales and not found.zero_points
        is_widened = value.dtype in ("f32", "bf16") or value.operands[0].dtype[0] in "su"
        if found and is_widened and (is_exact or is_plain):
            return found
    if value.opcode in ("multiply", "subtract", "add") and is_exact:
        # The weights are the larger.
        weights, table = value.operands
        if value.opcode != "subtract" and _stored_size(graph, weights) < _stored_size(graph, table):
            weights, table = table, weights
        is_small = 2 * _stored_size(graph, table) <= value.size
        found = inner(weights) if is_small else None
        if found and not found.scales and value.opcode == "multiply" and value.dtype[0] != "s":
            return dataclasses.replace(found, scales=array(table))
        if found and not found.scales and not found.zero_points and value.opcode != "multiply":
            return dataclasses.replace(
                found, zero_points=array(table), is_offset=value.opcode == "add"
            )
    return Dequantized("bf16", array(value)) if value.dtype == "bf16" else None


def _is_exact_integer(value: Operation) -> bool:
    """Whether it is known not to wrap around, and to be a whole number in f32 too."""
    if value.dtype not in ("s16", "s32", "s64"):
        return False
    least, most = known = _range_of(value, _MOST_DEPTH)
    return known != _limits_of(value.dtype) and least >= -(1 << 24) and most <= 1 << 24


def _limits_of(dtype: str) -> tuple[int, int]:
    bits = bits_of(dtype)
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if dtype[0] == "s" else (0, (1 << bits) - 1)


def _stored_size(graph: Draft, value: Operation) -> int:
    return most(graph.source_of(value)[0].size)


def _integer_encoding(value: Operation) -> str | None:
    """The narrowest that holds all that `value` can be."""
    if value.dtype[0] not in "su":
        return None
    least, most = _range_of(value, _MOST_DEPTH)
    return next((name for name, (a, b) in _RANGES.items() if a <= least and most <= b), None)


def _range_of(value: Operation, depth: int) -> tuple[int, int]:
    """It sees through the masks and shifts that take two weights from a byte."""
    bits, is_signed = bits_of(value.dtype), value.dtype[0] == "s"
    whole = _limits_of(value.dtype)
    if value.literal is not None and value.literal.size:
        return int(value.literal.min()), int(value.literal.max())
    if not depth or not value.operands or any(o.dtype[0] not in "su" for o in value.operands):
        return whole
    opcode, least, most = value.opcode, *whole
    if opcode in (*MOVES, "concatenate", "convert", "slice"):
        ranges = [_range_of(operand, depth - 1) for operand in value.operands]
        least, most = min(a for a, _ in ranges), max(b for _, b in ranges)
    elif opcode in ("add", "and", "subtract", "shift-right-arithmetic", "shift-right-logical"):
        (a, b), (c, d) = (_range_of(operand, depth - 1) for operand in value.operands)
        if opcode == "add":
            least, most = a + c, b + d
        elif opcode == "subtract":
            least, most = a - d, b - c
        elif opcode == "and" and (a >= 0 or c >= 0):
            least, most = 0, min(top for bottom, top in ((a, b), (c, d)) if bottom >= 0)
        elif opcode != "and" and 0 <= c == d < bits:
            is_logical = opcode == "shift-right-logical"
            if is_logical and a < 0:
                least, most = 0, (1 << bits) - 1 >> c
            elif is_logical or is_signed:
                least, most = a >> c, b >> c
    return (least, most) if whole[0] <= least and most <= whole[1] else whole


def keep_tables_narrow(graph: Draft) -> None:
    """Keeps XLA from widening a constant at build time if the function looks up rows in it."""
    pending = [
        lookup.operands[0]
        for lookup in graph.operations
        if lookup.opcode in ("gather", "dynamic-slice") and lookup.operands[0] in graph.constants
    ]
    seen = set()
    while pending:
        value = pending.pop()
        if value in seen or value.size < LEAST_ELEMENTS:
            continue
        seen.add(value)
        if value.opcode == "convert" and bits_of(value.operands[0].dtype) < bits_of(value.dtype):
            hidden = build.behind_barrier(value.operands[0])
            graph.replacements[value] = build.converted(hidden, value.dtype)
        elif value.opcode in ("add", "convert", "multiply", "reshape", "subtract"):
            pending += value.operands
