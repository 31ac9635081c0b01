"""Elementwise code that we compile ourselves, as graphs of operations on scalars or vectors."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from jax_to_ir.native.graph.sizes import is_symbolic
from jax_to_ir.native.graph.views import Digits

# HLO's opcodes that a node can have, by the type that they work on.
ANY_TYPE_OPCODES = frozenset({"compare", "convert", "maximum", "minimum", "select"})
_NUMBER_OPCODES = ANY_TYPE_OPCODES | {"abs", "add", "multiply", "negate", "subtract"}
_BIT_OPCODES = frozenset({"and", "not", "or", "xor"})
_SHIFTS = frozenset({"shift-left", "shift-right-arithmetic", "shift-right-logical"})
_ROUNDINGS = frozenset({"ceil", "floor", "round-nearest-afz", "round-nearest-even"})
# In f32, these are polynomials on whole vectors. In f64 they call libm.
POLYNOMIAL_OPCODES = frozenset(
    {"erf", "exponential", "exponential-minus-one", "log", "log-plus-one", "tanh"}
)
# In f32 these are polynomials too, except on bare metal, where libm's are smaller.
WIDE_OPCODES = frozenset({"acos", "asin", "atan2", "cbrt", "cosine", "power", "sine", "tan"})
FUNCTIONS = POLYNOMIAL_OPCODES | WIDE_OPCODES
# These call libm for each lane, but for those.
LIBM_OPCODES = WIDE_OPCODES | {"remainder"}
_FLOAT_OPCODES = (
    _NUMBER_OPCODES
    | _ROUNDINGS
    | POLYNOMIAL_OPCODES
    | LIBM_OPCODES
    | {"bitcast-convert", "divide", "is-finite", "rsqrt", "sign", "sqrt"}
)
_INTEGER_OPCODES = _NUMBER_OPCODES | _BIT_OPCODES | _SHIFTS | {"bitcast-convert"}
_KEEP_A_NAN = _NUMBER_OPCODES | {"divide", "round-to-bf16", "sum", "tanh"}

OPCODES = {
    "f32": _FLOAT_OPCODES,
    "f64": _FLOAT_OPCODES,
    "pred": ANY_TYPE_OPCODES | _BIT_OPCODES,
    **{f"{sign}{bits}": _INTEGER_OPCODES for sign in "su" for bits in (8, 16, 32, 64)},
}


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """One of OPCODES, or of those that TileFunction and Code list.

    A `constant` has its bytes as its detail, and a `compare` its direction."""

    opcode: str
    dtype: str
    operands: tuple["Node", ...] = dataclasses.field(default=(), repr=False)
    detail: Any = None
    lanes: int = 1


def in_order(roots: Iterable[Node]) -> list[Node]:
    """All that they depend on, depth first, and each node after its operands."""
    done: dict[Node, None] = {}
    for root in roots:
        pending = [root]
        while pending:
            node = pending[-1]
            if missing := [operand for operand in node.operands if operand not in done]:
                pending += reversed(missing)
            else:
                done[pending.pop()] = None
    return list(done)


@dataclasses.dataclass(frozen=True)
class Position:
    """A number for each element of [batch, rows, columns]: an index, or a place in an operand."""

    batch: Digits = ()
    row: Digits = ()
    column: Digits = ()
    operand: int | None = None


@dataclasses.dataclass(frozen=True)
class TileFunction:
    """Gives each element of a result from the `sum` that a GEMM made for it.

    A `load` or an `index` has a Position as its detail, and a `load` of bf16 gives an f32 that
    `round-to-bf16` would leave as it is."""

    root: Node

    @property
    def is_symbolic(self) -> bool:
        positions = (n.detail for n in in_order([self.root]) if isinstance(n.detail, Position))
        return any(
            is_symbolic(*digit) for p in positions for digit in (*p.batch, *p.row, *p.column)
        )

    @property
    def masks_without_looking(self) -> bool:
        """Whether it can replace a sum whatever that is, and otherwise keeps a NaN."""
        after_sum: set[Node] = set()
        for node in in_order([self.root]):
            if node.opcode == "sum" or after_sum.intersection(node.operands):
                after_sum.add(node)
        opcodes = {node.opcode for node in after_sum}
        return (
            "select" in opcodes
            and opcodes <= _KEEP_A_NAN
            and all(n.dtype == "f32" for n in after_sum)
        )


@dataclasses.dataclass(frozen=True)
class Place:
    """In one of a step's buffers. If a node has an operand for it, that adds an offset in bytes."""

    buffer: int
    offset: int


@dataclasses.dataclass(frozen=True, eq=False)
class Code:
    """Straight-line code.

    A `load` or a `store` has a Place as its detail, and a `store` its value as its first operand.
    A `gather` has, for each of its lanes, the number of an operand and a lane of that."""

    # These stores touch nothing that the step reads.
    early_stores: tuple[Node, ...]
    # The code gives up here unless each of these is finite.
    guards: tuple[Node, ...]
    late_stores: tuple[Node, ...]
