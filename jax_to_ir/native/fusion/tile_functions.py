"""Turns a chain into the function that the runtime applies to each tile of a result."""

import dataclasses
import math
from collections.abc import Callable, Set

from jax_to_ir.native.fusion import chains
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import Arguments
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import MOVES, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digit, Digits, IrregularError
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.expressions import Node, Position
from jax_to_ir.native.plan.steps import Epilogue

# Takes the digits of some array to those of the result's [batch, rows, columns].
ToResult = Callable[[Digits], Digits]

_MOST_RECOMPUTED = 64
# These give a bf16 whenever their operands are.
_EXACT = ("abs", "maximum", "minimum", "negate", "select", "sign")


@dataclasses.dataclass
class TileFunctionBuilder:
    graph: Draft
    arguments: Arguments
    # Of the result: batch, rows and columns.
    sizes: tuple[int, int, int]
    # Whether to compute in each tile the operands that vary along both the rows and the columns,
    # and masks, so that nothing of that size is ever stored.
    avoids_large_arrays: bool = False
    # These it computes in any case.
    recomputed: Set[Operation] = frozenset()

    def __post_init__(self) -> None:
        self._operands: list[Buffer] = []
        self._recomputed = 0
        self._known: dict[tuple[Operation, ToResult], Node] = {}
        self._to_results: dict[tuple[Digits, ToResult], ToResult] = {}

    def of_chain(self, chain: chains.Chain, to_result: ToResult, dtype: str = "f32") -> Node:
        """`to_result` starts from the order that the chain's own digits are in. The sums that the
        chain starts from are of `dtype`."""
        nodes: dict[Operation, Node] = {}
        for operation, order in chain.orders.items():
            if not nodes:
                node, own_type = Node("sum", dtype), chains.computed_type(operation.dtype)
                node = node if own_type == dtype else Node("convert", own_type, (node,))
                nodes[operation] = _rounded(node, operation)
            elif chains.is_permutation(operation):
                nodes[operation] = nodes[operation.operands[0]]
            else:
                operands = [
                    nodes.get(operand) or self.side_input(operand, order, to_result)
                    for operand in operation.operands
                ]
                nodes[operation] = applied(operation, operands)
        return nodes[chain.root]

    def side_input(self, value: Operation, order: Digits, to_result: ToResult) -> Node:
        """For an array that is combined with one whose elements `order` places."""
        of_value = self._to_results.setdefault(
            (order, to_result), lambda digits: to_result(views.in_order_of(order, digits))
        )
        return self._node(value, of_value)

    def epilogue(self, root: Node) -> Epilogue | None:
        if root.opcode == "sum":
            return None
        return Epilogue(expressions.TileFunction(root), tuple(self._operands))

    def _node(self, value: Operation, to_result: ToResult) -> Node:
        if (value, to_result) not in self._known:
            self._known[value, to_result] = self._new_node(value, to_result)
        return self._known[value, to_result]

    def _new_node(self, value: Operation, to_result: ToResult) -> Node:
        if value.opcode == "constant" and value.size == 1 and value.literal is not None:
            return Node(
                "constant", chains.computed_type(value.dtype), detail=value.literal.tobytes()
            )
        if value.opcode == "convert" and not value.shape and _is_small_constant(value):
            return applied(value, [self._node(value.operands[0], to_result)])
        if value.opcode == "iota":
            (axis,) = value.dimensions
            digits = views.broadcast(views.dense(value.shape[axis]), value.shape, [axis])
            index = Node("index", "s32", detail=self._position(to_result(digits)))
            return _rounded(Node("convert", chains.computed_type(value.dtype), (index,)), value)
        try:
            if value.opcode in MOVES and value not in self.graph.taken:
                return self._node(value.operands[0], lambda digits: to_result(moved(value, digits)))
            if value in self.recomputed or self._is_recomputed(value, to_result):
                self._recomputed += 1
                return applied(value, [self._node(each, to_result) for each in value.operands])
        except IrregularError:
            pass
        return self._load(value, self._position(to_result(views.dense(value.size))))

    def _is_recomputed(self, value: Operation, to_result: ToResult) -> bool:
        if not self.avoids_large_arrays or self._recomputed >= _MOST_RECOMPUTED:
            return False
        position = self._position(to_result(views.dense(value.size)))
        varies = [_varies(position.row), _varies(position.column)]
        is_large = any(varies) if value.dtype == "pred" else all(varies)
        return is_large and chains.is_tile_operation(value) and value not in self.graph.taken

    def _position(self, digits: Digits) -> Position:
        batch, row, column = views.by_axis(digits, self.sizes)
        return Position(batch, row, column)

    def _load(self, source: Operation, position: Position) -> Node:
        value = source
        is_scattered = len(position.column) > 1 or any(
            d.stride not in (0, 1) for d in position.column
        )
        is_large = _varies(position.row) and source not in self.graph.constants
        if is_scattered and not (self.avoids_large_arrays and is_large):
            value, position = self._with_contiguous_columns(value, position)
        operand = self.arguments.add_in_place(self.graph, value)
        if operand not in self._operands:
            self._operands.append(operand)
        position = dataclasses.replace(position, operand=self._operands.index(operand))
        return Node("load", source.dtype, detail=position)

    def _with_contiguous_columns(
        self, value: Operation, old: Position
    ) -> tuple[Operation, Position]:
        kept = [digit for digit in (*old.batch, *old.row) if digit.stride]
        value = build.rearranged(value, views.merged(kept, old.column))
        stride, outer = self.sizes[2], []
        for digit in reversed((*old.batch, *old.row)):
            outer.append(Digit(digit.size, stride if digit.stride else 0))
            stride *= digit.size if digit.stride else 1
        return value, self._position(views.merged(outer[::-1], views.dense(self.sizes[2])))


def _is_small_constant(convert: Operation) -> bool:
    return convert.operands[0].literal is not None and chains.is_tile_operation(convert)


def _varies(digits: Digits) -> bool:
    return any(digit.stride for digit in digits)


def applied(operation: Operation, operands: list[Node]) -> Node:
    opcode, dtype = operation.opcode, chains.computed_type(operation.dtype)
    if opcode == "clamp":
        least, value, most = operands
        return Node("minimum", dtype, (Node("maximum", dtype, (value, least)), most))
    widens = opcode == "convert" and operation.dtype == "f32"
    if widens and operands[0].opcode == "round-to-bf16" and _keeps_precision(operation.operands[0]):
        return operands[0].operands[0]
    node = Node(opcode, dtype, tuple(operands), operation.attributes.get("comparison_direction"))
    return node if opcode in _EXACT else _rounded(node, operation)


def _keeps_precision(operation: Operation) -> bool:
    """Whether XLA leaves its bf16 result unrounded for a convert to f32 that reads it directly."""
    if operation.opcode != "dot":
        return chains.is_tile_operation(operation) and operation.opcode != "convert"
    # It does for a product with a vector, unless more free axes make it reshape the result.
    sides, summed = operation.operands, operation.dot.lhs_contracting
    terms = math.prod(sides[0].shape[axis] for axis in summed)
    has_vector = any(side.size == terms for side in sides)
    return has_vector and all(len(side.shape) <= len(summed) + 1 for side in sides)


def _rounded(node: Node, operation: Operation) -> Node:
    return Node("round-to-bf16", "f32", (node,)) if operation.dtype == "bf16" else node
