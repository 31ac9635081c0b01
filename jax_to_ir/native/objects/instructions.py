"""Writes the LLVM IR of one function, an HLO operation at a time."""

import dataclasses
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax_to_ir.signature.dtypes import bits_of, to_numpy

_FLOAT_INSTRUCTIONS = {
    "add": "fadd contract",
    "subtract": "fsub contract",
    "multiply": "fmul contract",
    "divide": "fdiv",
    "remainder": "frem",
}
_INTEGER_INSTRUCTIONS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "and": "and",
    "or": "or",
    "xor": "xor",
}
_FLOAT_INTRINSICS = {
    "abs": "fabs",
    "cosine": "cos",
    "exponential": "exp",
    "power": "pow",
    "round-nearest-afz": "round",
    # The two agree when rounding is to nearest, and more C libraries have this one.
    "round-nearest-even": "rint",
    "sine": "sin",
    **{
        name: name
        for name in (
            "acos",
            "asin",
            "atan2",
            "ceil",
            "floor",
            "log",
            "maximum",
            "minimum",
            "sqrt",
            "tan",
            "tanh",
        )
    },
}
_LIBM = {"cbrt": "cbrt", "erf": "erf", "exponential-minus-one": "expm1", "log-plus-one": "log1p"}
DECLARATIONS = [
    f"declare {type_} @{name}{suffix}({type_}) nounwind memory(none)"
    for name in _LIBM.values()
    for type_, suffix in (("float", "f"), ("double", ""))
]


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_of(self.dtype, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def type_of(dtype: str, lanes: int = 1) -> str:
    element = {"f32": "float", "f64": "double", "pred": "i1", "ptr": "ptr"}.get(
        dtype
    ) or f"i{bits_of(dtype)}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


def mangled(dtype: str, lanes: int) -> str:
    """As in the name of an intrinsic."""
    element = dtype if dtype[0] == "f" else "p0" if dtype == "ptr" else type_of(dtype)
    return element if lanes == 1 else f"v{lanes}{element}"


def constant(values: Any, dtype: str, lanes: int = 1) -> Value:
    """One value stands for all the lanes."""
    array = np.broadcast_to(np.asarray(values, to_numpy(dtype)), (lanes,))
    texts = [_literal(array[lane : lane + 1], dtype) for lane in range(lanes)]
    name = texts[0] if lanes == 1 else "<" + ", ".join(f"{type_of(dtype)} {t}" for t in texts) + ">"
    return Value(name, dtype, lanes)


def _literal(one: Any, dtype: str) -> str:
    if dtype == "pred":
        return "true" if one[0] else "false"
    bits = int(one.view(f"i{one.itemsize}")[0])
    if dtype[0] != "f":
        return str(bits)
    # A cast keeps every bit of a NaN.
    if not np.isfinite(one[0]):
        return f"bitcast (i{bits_of(dtype)} {bits} to {type_of(dtype)})"
    return "0x" + struct.pack(">d", one[0]).hex()


class Instructions:
    # Of the names of its values.
    prefix = "v"

    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, dtype: str, lanes: int, text: str) -> Value:
        name = f"%{self.prefix}{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Value(name, dtype, lanes)

    def block(self) -> str:
        """Starts one that the current one goes on to."""
        label = f"block{len(self.lines)}"
        self.lines += [f"br label %{label}", f"{label}:"]
        return label

    def when(
        self,
        condition: Value,
        body: Callable[[], list[Value]],
        otherwise: list[Value],
        is_rare: bool = False,
    ) -> list[Value]:
        """The values that `body` gives if the condition holds."""
        before = self.block()
        weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' * is_rare
        branch = f"br {condition}, label %{before}.then, label %{before}.end{weights}"
        self.lines += [branch, f"{before}.then:"]
        values, after = body(), self.block()
        self.lines += [f"br label %{before}.end", f"{before}.end:"]
        return [
            self.emit(
                old.dtype,
                old.lanes,
                f"phi {old.type} [{old.name}, %{before}], [{new.name}, %{after}]",
            )
            for old, new in zip(otherwise, values, strict=True)
        ]

    def repeat(
        self,
        begin: Value,
        end: Value,
        step: int,
        body: Callable[[Value, list[Value]], list[Value]],
        carried: Sequence[Value] = (),
    ) -> tuple[Value, list[Value]]:
        """While a whole step is left. It gives where it stops."""
        last, before, test = self.binary("sub", end, step), self.block(), self.block()
        first_line = len(self.lines)
        counter, *values = phis = [self.emit(v.dtype, v.lanes, "") for v in (begin, *carried)]
        goes_on = self.emit("pred", 1, f"icmp sle {counter}, {last.name}")
        self.lines += [f"br {goes_on}, label %{test}.body, label %{test}.end", f"{test}.body:"]
        nexts = body(counter, values)
        nexts, after = [self.binary("add nsw", counter, step), *nexts], self.block()
        self.lines += [f"br label %{test}", f"{test}.end:"]
        for line, (phi, start, later) in enumerate(
            zip(phis, (begin, *carried), nexts, strict=True), first_line
        ):
            self.lines[line] += (
                f"phi {phi.type} [{start.name}, %{before}], [{later.name}, %{after}]"
            )
        return counter, values

    def any_of(self, predicates: Value) -> Value:
        call = f"call i1 @llvm.vector.reduce.or.v{predicates.lanes}i1({predicates})"
        return predicates if predicates.lanes == 1 else self.emit("pred", 1, call)

    def intrinsic(self, name: str, *arguments: Value, flags: str = "") -> Value:
        """One that gives the type of its first argument."""
        first, listed = arguments[0], ", ".join(map(str, arguments))
        suffix = mangled(first.dtype, first.lanes)
        return self.emit(
            first.dtype, first.lanes, f"call {flags} {first.type} @llvm.{name}.{suffix}({listed})"
        )

    def binary(self, instruction: str, a: Value, b: Value | float) -> Value:
        return self.emit(a.dtype, a.lanes, f"{instruction} {a}, {_like(a, b).name}")

    def cast(self, instruction: str, value: Value, dtype: str) -> Value:
        if type_of(dtype) == type_of(value.dtype):
            return dataclasses.replace(value, dtype=dtype)
        return self.emit(
            dtype, value.lanes, f"{instruction} {value} to {type_of(dtype, value.lanes)}"
        )

    def compare(self, a: Value, direction: str, b: Value | float) -> Value:
        test = direction.lower()
        if a.dtype[0] == "f":
            instruction = "fcmp une" if test == "ne" else f"fcmp o{test}"
        else:
            instruction = (
                "icmp " + ("" if test in ("eq", "ne") else "s" if a.dtype[0] == "s" else "u") + test
            )
        return self.emit("pred", a.lanes, f"{instruction} {a}, {_like(a, b).name}")

    def select(self, predicate: Value, a: Value | float, b: Value) -> Value:
        return self.emit(b.dtype, b.lanes, f"select {predicate}, {_like(b, a)}, {b}")

    def lane(self, vector: Value, index: int) -> Value:
        return (
            vector
            if vector.lanes == 1
            else self.emit(vector.dtype, 1, f"extractelement {vector}, i32 {index}")
        )

    def gather(self, sources: Sequence[Value], lanes: Sequence[tuple[int, int]]) -> Value:
        """Each lane is given by the number of a source and a lane of that."""
        dtype, count = sources[0].dtype, len(lanes)
        if count == 1:
            return self.lane(sources[lanes[0][0]], lanes[0][1])
        result = poison = Value("poison", dtype, count)
        for number, source in enumerate(sources):
            taken = [lane if each == number else None for each, lane in lanes]
            if source.lanes == 1 and taken.count(0) == 1:
                result = self.emit(
                    dtype, count, f"insertelement {result}, {source}, i32 {taken.index(0)}"
                )
                continue
            if source.lanes == 1:
                source = self.emit(dtype, count, f"insertelement {poison}, {source}, i32 0")
            spread = self._shuffle(source, dataclasses.replace(source, name="poison"), taken)
            blend = [i if lane is None else count + i for i, lane in enumerate(taken)]
            result = spread if result is poison else self._shuffle(result, spread, blend)
        return result

    def splat(self, scalar: Value, lanes: int) -> Value:
        return self.gather([scalar], [(0, 0)] * lanes)

    def _shuffle(self, a: Value, b: Value, lanes: Sequence[int | None]) -> Value:
        mask = ", ".join(f"i32 {'poison' if lane is None else lane}" for lane in lanes)
        return self.emit(
            a.dtype, len(lanes), f"shufflevector {a}, {b}, <{len(lanes)} x i32> <{mask}>"
        )

    def apply(
        self, opcode: str, dtype: str, operands: Sequence[Value], detail: Any = None
    ) -> Value:
        """One of expressions.OPCODES, as XLA defines it. The polynomials here call libm."""
        first = operands[0]
        match opcode:
            case "select":
                return self.select(*operands)
            case "compare":
                return self.compare(first, detail, operands[1])
            case "convert":
                return self._convert(first, dtype)
            case "bitcast-convert":
                return self.cast("bitcast", first, dtype)
        return (self._of_floats if first.dtype[0] == "f" else self._of_integers)(opcode, operands)

    def _of_floats(self, opcode: str, operands: Sequence[Value]) -> Value:
        x = operands[0]
        if opcode in _FLOAT_INSTRUCTIONS:
            return self.binary(_FLOAT_INSTRUCTIONS[opcode], *operands)
        if opcode in _FLOAT_INTRINSICS:
            return self.intrinsic(_FLOAT_INTRINSICS[opcode], *operands)
        if opcode in _LIBM:
            call = f"call {type_of(x.dtype)} @{_LIBM[opcode]}{'f' * (x.dtype == 'f32')}"
            lanes = [self.emit(x.dtype, 1, f"{call}({self.lane(x, i)})") for i in range(x.lanes)]
            return self.gather(lanes, [(i, 0) for i in range(x.lanes)])
        match opcode:
            case "negate":
                return self.emit(x.dtype, x.lanes, f"fneg {x}")
            case "rsqrt":
                return self.binary("fdiv", _like(x, 1), self.intrinsic("sqrt", x))
            case "is-finite":
                return self.compare(self.intrinsic("fabs", x), "LT", np.inf)
        assert opcode == "sign"
        has_sign = self.compare(self.intrinsic("fabs", x), "GT", 0)
        return self.select(has_sign, self.intrinsic("copysign", _like(x, 1), x), x)

    def _of_integers(self, opcode: str, operands: Sequence[Value]) -> Value:
        x, last, bits = operands[0], operands[-1], bits_of(operands[0].dtype)
        if opcode in _INTEGER_INSTRUCTIONS:
            return self.binary(_INTEGER_INSTRUCTIONS[opcode], *operands)
        match opcode:
            case "maximum" | "minimum":
                return self.select(
                    self.compare(x, "GT" if opcode == "maximum" else "LT", last), x, last
                )
            case "not":
                ones = True if x.dtype == "pred" else ~to_numpy(x.dtype).type(0)
                return self.binary("xor", x, ones)
            case "negate":
                return self.binary("sub", _like(x, 0), x)
            case "abs":
                return self.select(self.compare(x, "LT", 0), self.binary("sub", _like(x, 0), x), x)
            case "sign":
                above, below = (self._convert(self.compare(x, d, 0), x.dtype) for d in ("GT", "LT"))
                return self.binary("sub", above, below)
            case "popcnt":
                return self.intrinsic("ctpop", x)
            case "count-leading-zeros":
                return self.intrinsic("ctlz", x, constant(False, "pred"))
            case "divide" | "remainder":
                return self._divide_integers(x, last, gives_rest=opcode == "remainder")
        # A shift by the width or more is as if by one bit at a time.
        is_too_far = self.compare(dataclasses.replace(last, dtype=f"u{bits}"), "GE", bits)
        if opcode == "shift-right-arithmetic":
            return self.binary("ashr", x, self.select(is_too_far, bits - 1, last))
        return self.select(
            is_too_far, 0, self.binary("shl" if opcode == "shift-left" else "lshr", x, last)
        )

    def _divide_integers(self, x: Value, divisor: Value, gives_rest: bool) -> Value:
        """Dividing by zero gives all ones and leaves x. An overflow gives x and leaves 0."""
        is_zero = is_undefined = self.compare(divisor, "EQ", 0)
        if x.dtype[0] == "s":
            is_least = self.compare(x, "EQ", np.iinfo(to_numpy(x.dtype)).min)
            overflows = self.binary("and", is_least, self.compare(divisor, "EQ", -1))
            is_undefined = self.binary("or", is_zero, overflows)
        safe = self.select(is_undefined, 1, divisor)
        # No processor divides vectors of integers, but LLVM multiplies in place of a constant.
        if x.lanes > 1 and bits_of(x.dtype) <= 32 and divisor.name[0] == "%":
            exact = self.binary("fdiv", self._convert(x, "f64"), self._convert(safe, "f64"))
            result = self.cast(f"fpto{x.dtype[0]}i", exact, x.dtype)
            result = (
                self.binary("sub", x, self.binary("mul", result, safe)) if gives_rest else result
            )
        else:
            result = self.binary(x.dtype[0] + ("rem" if gives_rest else "div"), x, safe)
        return self.select(is_zero, x if gives_rest else ~to_numpy(x.dtype).type(0), result)

    def _convert(self, value: Value, dtype: str) -> Value:
        is_signed, is_wider = value.dtype[0] == "s", bits_of(dtype) >= bits_of(value.dtype)
        if dtype == value.dtype:
            return value
        if dtype == "pred":
            return self.compare(value, "NE", 0)
        if value.dtype[0] != "f":
            if dtype[0] == "f":
                return self.cast("sitofp" if is_signed else "uitofp", value, dtype)
            return self.cast(
                ("sext" if is_signed else "zext") if is_wider else "trunc", value, dtype
            )
        if dtype[0] == "f":
            return self.cast("fpext" if is_wider else "fptrunc", value, dtype)
        # LLVM's own saturating conversion takes a vector apart.
        limits, result = np.iinfo(to_numpy(dtype)), self.cast(f"fpto{dtype[0]}i", value, dtype)
        result = self.select(self.compare(value, "LT", limits.min), limits.min, result)
        result = self.select(self.compare(value, "GE", limits.max + 1.0), limits.max, result)
        return self.select(self.compare(value, "NE", value), 0, result)


def _like(model: Value, value: Value | float) -> Value:
    return value if isinstance(value, Value) else constant(value, model.dtype, model.lanes)
