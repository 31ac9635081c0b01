"""Makes the nodes of straight-line code, and leaves out the work that constants make needless."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.signature.dtypes import to_numpy

Lane = tuple[Node, int]

_COMMUTATIVE = ("add", "multiply")
# If the operands at these positions are not finite, neither is the result.
_PROPAGATING = {
    **dict.fromkeys(("add", "multiply", "subtract"), slice(None)),
    **dict.fromkeys(("abs", "cosine", "divide", "negate", "sine", "sqrt"), slice(1)),
}


class Nodes:
    """With `skips_zeros`, a product with a constant zero is zero, and adding a zero does nothing.

    That is wrong if the other factor is not finite, so it is noted among the `guards`. It can also
    change the sign of a zero, so there is a guard too wherever that sign would matter."""

    def __init__(self, skips_zeros: bool) -> None:
        self.guards: dict[Node, None] = {}
        self._skips_zeros = skips_zeros
        self._made: dict[tuple[Any, ...], Node] = {}
        self._numbers: dict[Node, int] = {}
        # The value that all the lanes of a float constant have, if they have the same.
        self._uniform: dict[Node, float] = {}

    def make(
        self, opcode: str, dtype: str, operands: tuple[Node, ...], detail: Any, lanes: int
    ) -> Node:
        if opcode in _COMMUTATIVE and self._numbers[operands[0]] > self._numbers[operands[1]]:
            operands = operands[::-1]
        key = (opcode, dtype, operands, detail, lanes)
        if key not in self._made:
            node = self._made[key] = Node(*key)
            self._numbers[node] = len(self._numbers)
            if opcode == "constant" and dtype[0] == "f":
                first, *others = np.frombuffer(detail, to_numpy(dtype)).tolist()
                if all(other == first for other in others):
                    self._uniform[node] = first
        return self._made[key]

    def filled(self, like: Node, value: float) -> Node:
        data = np.full(like.lanes, value, to_numpy(like.dtype)).tobytes()
        return self.make("constant", like.dtype, (), data, like.lanes)

    def gather(self, lanes: Sequence[Lane]) -> Node:
        lanes = [_through_gathers(lane) for lane in lanes]
        sources, dtype = tuple(dict.fromkeys(node for node, _ in lanes)), lanes[0][0].dtype
        if list(lanes) == [(sources[0], lane) for lane in range(sources[0].lanes)]:
            return sources[0]
        if all(source.opcode == "constant" for source in sources):
            width = to_numpy(dtype).itemsize
            data = b"".join(node.detail[lane * width :][:width] for node, lane in lanes)
            return self.make("constant", dtype, (), data, len(lanes))
        detail = tuple((sources.index(node), lane) for node, lane in lanes)
        return self.make("gather", dtype, sources, detail, len(lanes))

    def apply(
        self, opcode: str, dtype: str, operands: tuple[Node, ...], detail: Any, may_be_inexact: bool
    ) -> Node:
        """`may_be_inexact` says that an operand could be a zero of the wrong sign."""
        node = self._simplified(opcode, operands) or self.make(
            opcode, dtype, operands, detail, operands[-1].lanes
        )
        if may_be_inexact and self._skips_zeros:
            self._guard_sign(opcode, operands, node)
        return node

    def _simplified(self, opcode: str, operands: tuple[Node, ...]) -> Node | None:
        if opcode == "negate" and operands[0].opcode == "negate":
            return operands[0].operands[0]
        if opcode == "select" and operands[1] is operands[2]:
            return operands[1]
        values = [self._uniform.get(operand) for operand in operands]
        if opcode == "multiply":
            for value, other in zip(values, reversed(operands), strict=True):
                if value == 1:
                    return other
                if value == -1:
                    return self._negated(other)
                if value == 0 and self._skips_zeros:
                    self._guard(other)
                    return self.filled(other, 0)
        if not self._skips_zeros or 0 not in values:
            return None
        first, last = operands[0], operands[-1]
        if opcode == "negate" or (opcode in ("add", "subtract") and values[1] == 0):
            return first
        if opcode in ("add", "subtract"):
            return last if opcode == "add" else self._negated(last)
        if opcode == "divide" and values[0] == 0:
            self._guard(self.make(opcode, first.dtype, operands, None, first.lanes))
            return first
        return None

    def _negated(self, node: Node) -> Node:
        return self.apply("negate", node.dtype, (node,), None, may_be_inexact=False)

    def _guard(self, node: Node) -> None:
        is_spread = node.opcode == "gather" and all(each.lanes == 1 for each in node.operands)
        for each in node.operands if is_spread else (node,):
            is_constant = each.opcode == "constant"
            if (
                not is_constant
                or not np.isfinite(np.frombuffer(each.detail, to_numpy(each.dtype))).all()
            ):
                self.guards[each] = None

    def _guard_sign(self, opcode: str, operands: tuple[Node, ...], result: Node) -> None:
        first = operands[0]
        if opcode in ("divide", "power", "rsqrt"):  # A zero then gives an infinity of its sign.
            self._guard(result)
        elif opcode in ("atan2", "bitcast-convert") and first.dtype[0] == "f":
            zero = self.filled(first, 0)
            matters = self.make("compare", "pred", (first, zero), "EQ", first.lanes)
            if opcode == "atan2":
                is_left = self.make("compare", "pred", (operands[1], zero), "LE", first.lanes)
                matters = self.make("and", "pred", (matters, is_left), None, first.lanes)
            choices = (matters, self.filled(first, np.nan), zero)
            self._guard(self.make("select", first.dtype, choices, None, first.lanes))


def _through_gathers(lane: Lane) -> Lane:
    node, index = lane
    if node.opcode != "gather":
        return lane
    source, source_index = node.detail[index]
    return node.operands[source], source_index


def fewest_checks(guards: Sequence[Node], results: Sequence[Node]) -> list[Node]:
    """Nodes that are all finite only if every guard is. It is often enough to check a later one."""
    order = expressions.in_order([*results, *guards])

    def checks_beside(first: Sequence[Node]) -> list[Node]:
        checks, implied, needed = dict.fromkeys(first), set[Node](), set(guards)
        for node in reversed(order):
            if node in needed and node not in implied:
                checks[node] = None
            if node in checks or node in implied:
                implied.update(_finite_with(node))
        return list(checks)

    floats = [node for node in results if node.dtype[0] == "f" and node.opcode != "constant"]
    return min(checks_beside([]), checks_beside(floats), key=len)


def _finite_with(node: Node) -> Sequence[Node]:
    if node.opcode == "gather":
        return [each for each in node.operands if each.lanes == 1]
    return node.operands[_PROPAGATING.get(node.opcode, slice(0))]
