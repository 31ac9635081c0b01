"""Nests of loops that we compile ourselves, for any size, and for what XLA's kernels do slowly."""

import dataclasses
import itertools
from collections.abc import Iterable

from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node

_MORE_FOR_INTEGERS = {"count-leading-zeros", "divide", "popcnt", "remainder", "sign"}
# What their nodes can do, by the type that it works on.
OPCODES = {
    dtype: opcodes | (_MORE_FOR_INTEGERS if dtype[0] in "su" else set())
    for dtype, opcodes in expressions.OPCODES.items()
}
_NUMBERS = itertools.count()


@dataclasses.dataclass(frozen=True, eq=False)
class Variable:
    """It is at least 0 and less than `size`. It counts a loop, unless a node computes it."""

    size: int
    node: Node | None = None
    number: int = dataclasses.field(default_factory=_NUMBERS.__next__)


@dataclasses.dataclass(frozen=True)
class Affine:
    """A sum of variables, each times a stride, and of an offset."""

    terms: tuple[tuple[Variable, int], ...] = ()
    offset: int = 0

    @staticmethod
    def of(terms: Iterable[tuple[Variable, int]], offset: int = 0) -> "Affine":
        strides: dict[Variable, int] = {}
        for variable, stride in terms:
            strides[variable] = strides.get(variable, 0) + stride
        kept = (term for term in strides.items() if term[1] and term[0].size != 1)
        return Affine(tuple(sorted(kept, key=lambda term: term[0].number)), offset)

    def __add__(self, other: "Affine | int") -> "Affine":
        other = other if isinstance(other, Affine) else Affine((), other)
        return Affine.of(self.terms + other.terms, self.offset + other.offset)

    def __mul__(self, factor: int) -> "Affine":
        return Affine.of(((v, stride * factor) for v, stride in self.terms), self.offset * factor)

    def stride_of(self, variable: Variable) -> int:
        return dict(self.terms).get(variable, 0)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(variable.node for variable, _ in self.terms if variable.node)


@dataclasses.dataclass(frozen=True)
class Access:
    """The detail of a `load`, a `reload` or a `store`, and without a buffer that of an `index`.

    The last operands of such a node are those of `place`, and a `store` has its value before them.
    A `reload` reads what the nest itself may have stored."""

    place: Affine
    buffer: int | None = None


@dataclasses.dataclass(frozen=True)
class Accumulator:
    """If the lanes are successive trips of a cumulative sum, a `prefix` joins each lane with those
    before it, by the opcode in its detail, and `latest` gives all lanes the value of the last."""

    # These two have those opcodes: its value in a trip of the inner loops, and after the last.
    carried: Node
    final: Node
    initial: Node
    update: Node


@dataclasses.dataclass(frozen=True)
class Loop:
    counter: Variable
    # It exceeds the counter's own size if the loop also does the work of the one around it.
    trips: int


@dataclasses.dataclass(frozen=True, eq=False)
class Nest:
    """The accumulators start anew in each trip of the outer loops, and last through the inner."""

    outer: tuple[Loop, ...]
    stores: tuple[Node, ...]
    inner: tuple[Loop, ...] = ()
    accumulators: tuple[Accumulator, ...] = ()
    # The opcode that joins two values of any accumulator, if the trips may come in any order.
    joined_by: str | None = None
    # The counters along which one trip may read what another stores.
    in_order: frozenset[Variable] = frozenset()
    # Whether its result overwrites an argument, so that no trip may run twice.
    is_in_place: bool = False
    # That of the loop that takes `lanes` trips at a time, and that of the one that threads share.
    vectorized: Variable | None = None
    lanes: int = 1
    shared: Variable | None = None

    @property
    def nodes(self) -> list[Node]:
        sums = (node for each in self.accumulators for node in (each.initial, each.update))
        # A result may overwrite what a later one reads.
        values = (operand for store in self.stores for operand in store.operands)
        return expressions.in_order([*sums, *values, *self.stores])
