"""Computes symbolic sizes in LLVM IR, once at the start of a function."""

import functools

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.sizes import Factor
from jax_to_ir.native.objects.instructions import Instructions, Value, constant


class SizeWriter(Instructions):
    """The function has the values of the dimensions at `%sizes`."""

    prefix = "size"

    def __init__(self) -> None:
        super().__init__()
        self.of = functools.cache(self._of)
        self._factor = functools.cache(self._of_factor)

    def _of(self, size: int, dtype: str = "s64") -> Value:
        if not sizes.is_symbolic(size):
            bits = int(dtype[1:])
            return Value(str((size + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)), dtype)
        if dtype != "s64":
            return self.cast("trunc", self.of(size), dtype)
        products = (
            functools.reduce(
                functools.partial(self.binary, "mul"),
                map(self._factor, monomial),
                constant(c, dtype),
            )
            for monomial, c in sizes.terms_of(size).items()
        )
        return functools.reduce(functools.partial(self.binary, "add"), products)

    def _of_factor(self, factor: Factor) -> Value:
        if not factor.operands:
            slot = self.emit("ptr", 1, f"getelementptr i64, ptr %sizes, i32 {factor.index}")
            return self.emit("s64", 1, f"load i64, {slot}")
        a, b = map(self.of, factor.operands)
        if factor.name != "floordiv":
            return self.intrinsic(f"s{factor.name}", a, b)
        b = self.select(self.compare(b, "EQ", 0), 1, b)
        rest = self.binary("srem", a, b)
        signs_differ = self.compare(self.binary("xor", rest, b), "LT", 0)
        is_rounded_up = self.binary("and", signs_differ, self.compare(rest, "NE", 0))
        return self.binary(
            "sub", self.binary("sdiv", a, b), self.cast("zext", is_rounded_up, "s64")
        )
