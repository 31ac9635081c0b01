"""Writes straight-line code as LLVM IR. It takes its buffers, and says whether its guards held."""

import numpy as np

from jax_to_ir.native.objects.instructions import Value, constant, type_of
from jax_to_ir.native.objects.polynomials import VectorMath
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Code, Node
from jax_to_ir.signature.dtypes import bits_of, to_numpy

# The guards are added up in this many sums of each type, so that none waits for the one before.
_TURNS = 2


def definition(code: Code) -> tuple[str, str]:
    """Its parameters and its body."""
    return "ptr %buffers", "\n".join(_Writer().body(code))


class _Writer(VectorMath):
    def __init__(self) -> None:
        super().__init__()
        self._values: dict[Node, Value] = {}
        self._buffers: dict[int, Value] = {}

    def body(self, code: Code) -> list[str]:
        late = [operand for store in code.late_stores for operand in store.operands]
        guards, sums = set(code.guards), dict[tuple[str, int, int], Value]()
        for node in expressions.in_order([*late, *code.early_stores, *code.guards]):
            if node.opcode == "store":
                self._store(node)
                continue
            value = self._values[node] = self._value(node)
            if node in guards:
                guards.remove(node)
                key = (value.dtype, value.lanes, len(guards) % _TURNS)
                sums[key] = self.binary("fadd", sums[key], value) if key in sums else value
        if sums:
            self._give_up_unless_finite(list(sums.values()))
        for store in code.late_stores:
            self._store(store)
        return [*self.lines, "ret i1 true"]

    def _give_up_unless_finite(self, values: list[Value]) -> None:
        sums: dict[tuple[str, int], Value] = {}
        for value in values:
            # LLVM tests a vector in one instruction only if its lanes are a power of two.
            count = 1 << (value.lanes - 1).bit_length()
            if count > value.lanes:
                value = self.gather([value], [(0, lane % value.lanes) for lane in range(count)])
            key = (value.dtype, count)
            sums[key] = self.binary("fadd", sums[key], value) if key in sums else value
        is_finite = constant(True, "pred")
        for value in sums.values():
            lanes = self.apply("is-finite", "pred", [value])
            if value.lanes > 1:
                lanes = self.emit(
                    "pred", 1, f"call i1 @llvm.vector.reduce.and.v{value.lanes}i1({lanes})"
                )
            is_finite = self.binary("and", is_finite, lanes)
        self.lines += [
            f"br {is_finite}, label %finite, label %other",
            "other:",
            "ret i1 false",
            "finite:",
        ]

    def _value(self, node: Node) -> Value:
        operands = [self._values[operand] for operand in node.operands]
        match node.opcode:
            case "constant":
                return constant(
                    np.frombuffer(node.detail, to_numpy(node.dtype)), node.dtype, node.lanes
                )
            case "gather":
                return self.gather(operands, node.detail)
            case "load":
                dtype = _stored_type(node)
                text = f"load {type_of(dtype, node.lanes)}, {self._address(node, operands)}"
                return self.apply("convert", node.dtype, [self.emit(dtype, node.lanes, text)])
        return self.apply(node.opcode, node.dtype, operands, node.detail)

    def _store(self, node: Node) -> None:
        value, *start = (self._values[operand] for operand in node.operands)
        stored = self.apply("convert", _stored_type(node), [value])
        self.lines.append(f"store {stored}, {self._address(node, start)}")

    def _address(self, node: Node, start: list[Value]) -> str:
        number = node.detail.buffer
        if number not in self._buffers:
            slot = self.emit("ptr", 1, f"getelementptr ptr, ptr %buffers, i32 {number}")
            self._buffers[number] = self.emit("ptr", 1, f"load ptr, {slot}, !invariant.load !{{}}")
        pointer = self._buffers[number]
        for offset in (*start, constant(node.detail.offset, "s64")):
            pointer = self.emit("ptr", 1, f"getelementptr i8, {pointer}, {offset}")
        return f"{pointer}, align {bits_of(node.dtype) // 8}"


def _stored_type(node: Node) -> str:
    return "u8" if node.dtype == "pred" else node.dtype
