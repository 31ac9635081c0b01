"""Writes a TileFunction as LLVM IR. cc_consumer/native/kernels/epilogue.h has its signature."""

import numpy as np

from jax_to_ir.native.graph.sizes import is_symbolic
from jax_to_ir.native.graph.views import Digits
from jax_to_ir.native.objects.instructions import Value, constant, type_of
from jax_to_ir.native.objects.nodes import NodeWriter
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node, Position, TileFunction
from jax_to_ir.native.targets import Target
from jax_to_ir.signature.dtypes import bits_of, to_numpy

_PARAMETERS = ("row_bytes", "batch", "row", "column", "rows", "columns")
# As many as a GEMM's tile has in a row, by the bytes of one.
_VECTORS_IN_A_TILE = {16: 2, 32: 2, 64: 4}


def definition(function: TileFunction, target: Target) -> tuple[str, str]:
    """Its parameters and its body."""
    writer = _Writer(function, target)
    sizes = ", ".join(str(writer.size(name)) for name in _PARAMETERS)
    return f"ptr %operands, ptr %tile, {sizes}", "\n".join(writer.body())


class _Writer(NodeWriter):
    """It takes a few vectors of columns at a time, and for each goes down the rows."""

    def __init__(self, function: TileFunction, target: Target) -> None:
        super().__init__()
        self._nodes = expressions.in_order([function.root])
        self._width = bits_of(function.root.dtype) // 8
        self._lanes = 1 if target.is_bare_metal else target.vector_bytes // self._width
        # With one vector, each step of a mathematical function would wait for the last.
        self._at_once = [_VECTORS_IN_A_TILE[target.vector_bytes], 1] if self._lanes > 1 else [1]
        self.calls_libm = target.is_bare_metal
        self._size_type = f"u{8 * target.pointer_bytes}"
        # The others are computed once for all the rows.
        self._by_row: set[Node] = set()
        for node in self._nodes:
            has_rows = isinstance(node.detail, Position) and any(d.stride for d in node.detail.row)
            if has_rows or node.opcode == "sum" or self._by_row.intersection(node.operands):
                self._by_row.add(node)

    def size(self, name: str) -> Value:
        return Value(f"%{name}", self._size_type)

    def body(self) -> list[str]:
        done, columns, lanes = constant(0, self._size_type), self.size("columns"), self._lanes
        for count in self._at_once:
            self._lanes = count * lanes
            done, _ = self.repeat(done, columns, self._lanes, lambda at, _: self._down_the_rows(at))
        if lanes > 1:
            has_rest = self.compare(done, "LT", columns)
            self.when(has_rest, lambda: self._down_the_rows(done, mask=columns), [])
        # The sizes, which a function of fixed ones does not have, come before the operands.
        slot = "%slot = getelementptr ptr, ptr %operands, i32 -1"
        start = (
            [slot, "%sizes = load ptr, ptr %slot", *self.sizes.lines] if self.sizes.lines else []
        )
        return ["entry:", *start, *self.lines, "ret void"]

    def _down_the_rows(self, done: Value, mask: Value | None = None) -> list[Value]:
        """From the column `done` on. With a `mask`, only the columns below it are touched."""
        self._mask = None
        if mask:
            left = self.splat(
                self.cast("trunc", self.binary("sub", mask, done), "u32"), self._lanes
            )
            self._mask = self.compare(self._lane_numbers(), "LT", left)
        self._column = self.binary("add", self.size("column"), done)
        self._row = self.size("row")
        values: dict[Node, Value] = {}
        for node in self._nodes:
            if node not in self._by_row:
                values[node] = self._value(node, values)

        def of_row(index: Value, _: list[Value]) -> list[Value]:
            self._row = self.binary("add", self.size("row"), index)
            offset = self.binary(
                "add",
                self.binary("mul", index, self.size("row_bytes")),
                self.binary("mul", done, self._width),
            )
            self._sums = self.emit("ptr", 1, f"getelementptr i8, ptr %tile, {offset}")
            for node in self._nodes:
                if node in self._by_row:
                    values[node] = self._value(node, values)
            self.store(values[self._nodes[-1]], self._sums, self._mask)
            return []

        return self.repeat(constant(0, self._size_type), self.size("rows"), 1, of_row)[1]

    def _lane_numbers(self) -> Value:
        return constant(np.arange(self._lanes), "u32", self._lanes)

    def _value(self, node: Node, values: dict[Node, Value]) -> Value:
        operands = [values[operand] for operand in node.operands]
        match node.opcode:
            case "sum":
                return self.load(self._sums, node.dtype, self._lanes, self._mask)
            case "constant":
                return constant(
                    np.frombuffer(node.detail, to_numpy(node.dtype)), node.dtype, self._lanes
                )
            case "index":
                start = self.splat(
                    self.cast("trunc", self._start_of_row(node.detail), "u32"), self._lanes
                )
                return self.cast(
                    "bitcast", self.binary("add", start, self._in_row(node.detail)), "s32"
                )
            case "load":
                return self.widened(
                    self._load(node.detail, self.stored_type(node.dtype)), node.dtype
                )
        return self.of_node(node, operands)

    def _place(self, index: Value, digits: Digits) -> Value:
        def number(size: int) -> Value | int:
            return (
                self.splat(self.sizes.of(size, index.dtype), index.lanes)
                if is_symbolic(size)
                else size
            )

        place = constant(0, index.dtype, index.lanes)
        for position, digit in reversed(list(enumerate(digits))):
            if digit.stride:
                value = self.binary("urem", index, number(digit.size)) if position else index
                place = self.binary("add", place, self.binary("mul", value, number(digit.stride)))
            index = self.binary("udiv", index, number(digit.size))
        return place

    def _start_of_row(self, position: Position) -> Value:
        return self.binary(
            "add",
            self._place(self.size("batch"), position.batch),
            self._place(self._row, position.row),
        )

    def _in_row(self, position: Position) -> Value:
        first = self.splat(self.cast("trunc", self._column, "u32"), self._lanes)
        return self._place(self.binary("add", first, self._lane_numbers()), position.column)

    def _load(self, position: Position, dtype: str) -> Value:
        lanes, element = self._lanes, type_of(dtype)
        slot = self.emit("ptr", 1, f"getelementptr ptr, ptr %operands, i32 {position.operand}")
        operand = self.emit("ptr", 1, f"load ptr, {slot}")

        def moved(pointer: Value, by: Value) -> Value:
            return self.emit("ptr", 1, f"getelementptr {element}, {pointer}, {by}")

        row = moved(operand, self._start_of_row(position))
        strides = [digit.stride for digit in position.column]
        if not any(strides):
            return self.splat(self.load(row, dtype), lanes)
        if strides == [1]:
            return self.load(moved(row, self._column), dtype, lanes, self._mask)
        # A lane that is masked out reads the last column again.
        last = self.binary("sub", self.binary("add", self.size("column"), self.size("columns")), 1)
        columns = [self.binary("add", self._column, lane) for lane in range(lanes)]
        if self._mask:
            columns = [self.intrinsic("umin", column, last) for column in columns]
        elements = [
            self.load(moved(row, self._place(column, position.column)), dtype) for column in columns
        ]
        return self.gather(elements, [(lane, 0) for lane in range(lanes)])
