"""A program before XLA has optimized it, with its calls inlined."""

import collections
import math
from collections.abc import Iterable, Sequence

from jax_to_ir.native.graph import views
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan import expressions

PERMUTATIONS = ("reshape", "transpose")
MOVES = (*PERMUTATIONS, "broadcast")
_FOLDED = frozenset(
    {*MOVES, "concatenate", "iota", "reverse", "slice"}.union(*expressions.OPCODES.values())
)


def size_of(operation: Operation) -> int:
    return math.prod(operation.shape)


def moved(move: Operation, digits: Digits) -> Digits:
    """The digits of one of MOVES, from those of its operand."""
    if move.opcode == "transpose":
        return views.transposed(digits, move.operands[0].shape, move.dimensions)
    return (
        digits if move.opcode == "reshape" else views.broadcast(digits, move.shape, move.dimensions)
    )


def is_same(a: Operation, b: Operation) -> bool:
    """Whether they compute the same in the same way."""
    pending, seen = [(a, b)], set()
    while pending:
        a, b = pair = pending.pop()
        if a is not b and pair not in seen:
            if not a.fingerprint or a.fingerprint != b.fingerprint:
                return False
            seen.add(pair)
            pending += zip(a.operands, b.operands, strict=True)
    return True


class Graph:
    def __init__(self, computations: Sequence[tuple[Operation, ...]]) -> None:
        """Each comes after those that it calls, so the entry is last."""
        self.operations = [each for computation in computations for each in computation]
        self.entry = computations[-1]
        self.position = {each: number for number, each in enumerate(self.operations)}
        self.users: dict[Operation, list[Operation]] = collections.defaultdict(list)
        for each in self.operations:
            for operand in dict.fromkeys(each.operands):
                self.users[operand].append(each)
        self.roots = {computation[-1] for computation in computations}
        # What a call of the runtime now does, and so nothing else may take.
        self.taken: set[Operation] = set()

        # What XLA will fold, and what only rearranges or converts the program's inputs.
        self.constants: set[Operation] = set()
        self.from_inputs: set[Operation] = {o for o in computations[-1] if o.opcode == "parameter"}
        passed_in = dict(_loop_invariants(self.operations))
        for each in (o for computation in reversed(computations) for o in computation):
            operands = [passed_in[each]] if each in passed_in else each.operands
            if each in passed_in or each.opcode in _FOLDED or each.opcode == "constant":
                if all(operand in self.constants for operand in operands):
                    self.constants.add(each)
                elif all(o in self.constants or o in self.from_inputs for o in operands):
                    self.from_inputs.add(each)

    def only_user(self, operation: Operation) -> Operation | None:
        users = self.users[operation]
        return users[0] if len(users) == 1 and operation not in self.roots else None

    def source_of(self, value: Operation) -> tuple[Operation, Digits]:
        """What `value` only rearranges or repeats, and where each of its elements is in that."""
        if value.opcode in MOVES and value not in self.taken:
            source, digits = self.source_of(value.operands[0])
            try:
                return source, moved(value, digits)
            except IrregularError:
                pass
        return value, views.dense(size_of(value))


def _loop_invariants(operations: Iterable[Operation]) -> Iterable[tuple[Operation, Operation]]:
    """Each element of a loop's state that its body leaves as it is, and what it starts as."""
    for loop in operations:
        if loop.opcode != "while" or loop.operands[0].opcode != "tuple":
            continue
        root = loop.computations[0][-1]
        for index, element in enumerate(root.operands if root.opcode == "tuple" else ()):
            is_read = (
                element.opcode == "get-tuple-element" and element.operands[0].opcode == "parameter"
            )
            if is_read and element.attributes.get("tuple_index", 0) == index:
                yield element, loop.operands[0].operands[index]
