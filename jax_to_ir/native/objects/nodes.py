"""What epilogues and loops share: loads and stores under a mask, bf16, and symbolic sizes."""

from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.objects.instructions import Value, mangled, type_of
from jax_to_ir.native.objects.polynomials import VectorMath
from jax_to_ir.native.objects.sizes import SizeWriter
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.signature.dtypes import bits_of


class NodeWriter(VectorMath):
    def __init__(self) -> None:
        super().__init__()
        self.sizes = SizeWriter()

    def of_node(self, node: Node, operands: Sequence[Value]) -> Value:
        if node.opcode == "round-to-bf16":
            return self._rounded_to_bf16(*operands)
        return self.apply(node.opcode, node.dtype, operands, node.detail)

    def load(self, pointer: Value, dtype: str, lanes: int = 1, mask: Value | None = None) -> Value:
        vector, width = type_of(dtype, lanes), _alignment(dtype)
        if not mask:
            return self.emit(dtype, lanes, f"load {vector}, {pointer}, align {width}")
        name = f"llvm.masked.load.{mangled(dtype, lanes)}.p0"
        arguments = f"ptr align {width} {pointer.name}, {mask}, {vector} zeroinitializer"
        return self.emit(dtype, lanes, f"call {vector} @{name}({arguments})")

    def store(self, value: Value, pointer: Value, mask: Value | None = None) -> None:
        name, width = (
            f"llvm.masked.store.{mangled(value.dtype, value.lanes)}.p0",
            _alignment(value.dtype),
        )
        masked = f"call void @{name}({value}, ptr align {width} {pointer.name}, {mask})"
        self.lines.append(masked if mask else f"store {value}, {pointer}, align {width}")

    @staticmethod
    def stored_type(dtype: str) -> str:
        return {"bf16": "u16", "pred": "u8"}.get(dtype, dtype)

    def widened(self, stored: Value, dtype: str) -> Value:
        if dtype == "bf16":
            return self.cast(
                "bitcast", self.binary("shl", self.cast("zext", stored, "u32"), 16), "f32"
            )
        return self.apply("convert", dtype, [stored])

    def narrowed(self, value: Value, dtype: str) -> Value:
        if dtype == "bf16":
            return self.cast(
                "trunc", self.binary("lshr", self.cast("bitcast", value, "u32"), 16), "u16"
            )
        return self.apply("convert", self.stored_type(dtype), [value])

    def _rounded_to_bf16(self, x: Value) -> Value:
        """To the nearest, and from a tie to the even one."""
        bits = self.cast("bitcast", x, "u32")
        is_odd = self.binary("and", self.binary("lshr", bits, 16), 1)
        rounded = self.binary(
            "and", self.binary("add", self.binary("add", bits, 0x7FFF), is_odd), 0xFFFF0000
        )
        return self.select(self.compare(x, "NE", x), np.nan, self.cast("bitcast", rounded, "f32"))


def _alignment(dtype: str) -> int:
    return min(bits_of(dtype) // 8, 4)
