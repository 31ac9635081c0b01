"""An exported function as a whole: what reads each operation, and what is known before a call."""

import collections
import functools
import math
from collections.abc import Iterator, Set

from jax_to_ir.hlo import opcodes
from jax_to_ir.native.graph import integers, views
from jax_to_ir.native.graph.operations import Array, Computation, Operation
from jax_to_ir.native.graph.views import Digits

PERMUTATIONS = ("reshape", "transpose")
MOVES = (*PERMUTATIONS, "broadcast")
_FOLDED = frozenset({*MOVES, "concatenate", "iota", "reverse", "slice", *opcodes.ELEMENTWISE})
# A smaller part of a stack costs too little to copy to be worth reading in place.
LEAST_STACKED_ELEMENTS = 4096


def moved(move: Operation, digits: Digits) -> Digits:
    """The digits of one of MOVES, from those of its operand."""
    if move.opcode == "transpose":
        return views.transposed(digits, move.operands[0].shape, move.dimensions)
    return (
        digits if move.opcode == "reshape" else views.broadcast(digits, move.shape, move.dimensions)
    )


def scalar_in(value: Operation) -> Operation | None:
    """The constant that all of its elements are."""
    while value.opcode in MOVES:
        (value,) = value.operands
    return value if value.value is not None and value.size == 1 else None


def is_filled_with(value: Operation, number: float) -> bool:
    scalar = scalar_in(value)
    return scalar is not None and scalar.value is not None and scalar.value.item() == number


class Graph:
    def __init__(self, entry: Computation) -> None:
        self.entry = entry
        # Each comes after those that it calls.
        self.computations = _with_callees(entry, {})
        self.operations = [each for computation in self.computations for each in computation]
        self.roots = {computation[-1] for computation in self.computations}

    @functools.cached_property
    def position(self) -> dict[Operation, int]:
        return {each: number for number, each in enumerate(self.operations)}

    @functools.cached_property
    def users(self) -> dict[Operation, list[Operation]]:
        users = collections.defaultdict(list)
        for each in self.operations:
            for operand in dict.fromkeys(each.operands):
                users[operand].append(each)
        return users

    @functools.cached_property
    def passed_in(self) -> dict[Operation, Operation]:
        """Each element of a loop's state that its body leaves as it is, and what it starts as."""
        loops = (o for o in self.operations if o.opcode == "while")
        return dict(pair for loop in loops for pair in _invariants(loop))

    @functools.cached_property
    def constants(self) -> set[Operation]:
        """What XLA will fold."""
        return self.computed_from(set())

    @functools.cached_property
    def from_weights(self) -> set[Operation]:
        """What is the same in every call, once a class has loaded its weights."""
        return self.computed_from({each for each in self.operations if each.opcode == "weight"})

    @functools.cached_property
    def from_stacks(self) -> set[Operation]:
        """Those, and the matrices among them that an index chooses in each call."""
        return self.computed_from(self.from_weights, through_indexing=True)

    @functools.cached_property
    def integers(self) -> dict[Operation, Array]:
        """The values of those that are few, and known at build time."""
        return integers.known(self._outermost_first(), self.passed_in)

    def _outermost_first(self) -> Iterator[Operation]:
        return (each for computation in reversed(self.computations) for each in computation)

    def computed_from(
        self, sources: Set[Operation], through_indexing: bool = False
    ) -> set[Operation]:
        """Those, the constants, and what only rearranges or combines their elements."""
        found = set(sources)
        for each in self._outermost_first():
            if each.touches_symbolic:
                is_found = False
            elif each in self.passed_in:
                is_found = self.passed_in[each] in found
            elif through_indexing and each.opcode in ("dynamic-slice", "gather"):
                block = math.prod(each.attributes.get("gather_slice_sizes", each.shape))
                is_found = each.operands[0] in found and block >= LEAST_STACKED_ELEMENTS
            else:
                is_found = each.opcode == "constant" or (
                    each.opcode in _FOLDED and found.issuperset(each.operands)
                )
            if is_found:
                found.add(each)
        return found

    def only_user(self, operation: Operation) -> Operation | None:
        users = self.users[operation]
        return users[0] if len(users) == 1 and operation not in self.roots else None


def _with_callees(body: Computation, by_root: dict[Operation, Computation]) -> list[Computation]:
    found = []
    for inner in (inner for each in body for inner in each.computations):
        if inner[-1] not in by_root:
            by_root[inner[-1]] = inner
            found += _with_callees(inner, by_root)
    return [*found, body]


def _invariants(loop: Operation) -> Iterator[tuple[Operation, Operation]]:
    (state,), root = loop.operands, loop.computations[0][-1]
    for index, element in enumerate(
        root.operands if root.opcode == state.opcode == "tuple" else ()
    ):
        is_read = element.opcode == "get-tuple-element" and element.operands[0].parameter == 0
        if is_read and element.tuple_index == index:
            yield element, state.operands[index]
