"""The transcendental functions of f32, without a call or a branch. Each is within 3 roundings."""

from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.objects.instructions import Instructions, Value, constant
from jax_to_ir.native.plan import expressions

# log(2) in two parts, of which the first times a small integer is exact.
_LOG2_HIGH, _LOG2_LOW = 0.693359375, -2.12194440e-4
# Minimax fits, with the highest power first. This is (exp(r) - 1 - r) / r² for |r| <= log(2) / 2.
_EXP = (0.0013882507, 0.00836658, 0.0416672, 0.16666543, 0.49999997)
# This is log(erfc(x)) / x from 0 to 4, beyond which erf rounds to 1.
_LOG_ERFC = (
    9.256353e-06,
    -0.00011764202,
    0.0006328394,
    -0.0016670318,
    0.00016040013,
    0.019153062,
    -0.10277783,
    -0.6366194,
    -1.1283792,
)
# Adding it to a number of less than 2^22 leaves that, rounded, in the lowest bits.
_ROUNDER = 1.5 * 2**23
# The first 224 bits of 2 / pi.
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163AB
# 1 / (2 pi) as a sum of parts of 29 bits, whose products with a float are exact in f64.
_TURNS_PER_RADIAN = [
    (_TWO_OVER_PI >> 224 - 29 * i & (1 << 29) - 1) * 2.0 ** (-29 * i - 2) for i in range(1, 8)
]
# Taylor's series in r², which are exact to a rounding for |r| <= pi / 4.
_SINE = (1 / 362880, -1 / 5040, 1 / 120, -1 / 6)
_COSINE = (-1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1)


class VectorMath(Instructions):
    def __init__(self) -> None:
        super().__init__()
        # A sine and a cosine share this work.
        self._reduced_angles: dict[Value, tuple[Value, Value]] = {}

    def apply(
        self, opcode: str, dtype: str, operands: Sequence[Value], detail: object = None
    ) -> Value:
        if dtype == "f32" and opcode in expressions.SINE_OPCODES and operands[0].lanes > 1:
            return self._sine(operands[0], is_cosine=opcode == "cosine")
        if dtype != "f32" or opcode not in expressions.POLYNOMIAL_OPCODES:
            return super().apply(opcode, dtype, operands, detail)
        functions = {
            "erf": self._erf,
            "exponential": self._exp,
            "exponential-minus-one": self._expm1,
            "log": self._log,
            "log-plus-one": self._log1p,
            "tanh": self._tanh,
        }
        return functions[opcode](*operands)

    def _fma(self, a: Value, b: Value | float, c: Value | float) -> Value:
        terms = (t if isinstance(t, Value) else constant(t, "f32", a.lanes) for t in (a, b, c))
        return self.intrinsic("fmuladd", *terms)

    def _polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        result = constant(coefficients[0], "f32", x.lanes)
        for coefficient in coefficients[1:]:
            result = self._fma(result, x, coefficient)
        return result

    def _at_most(self, x: Value, most: float) -> Value:
        """A NaN stays."""
        return self.select(self.compare(x, "GT", most), most, x)

    def _at_least(self, x: Value, least: float) -> Value:
        return self.select(self.compare(x, "LT", least), least, x)

    def _reduced(self, x: Value) -> tuple[Value, Value]:
        """With x = n log(2) + r, an integer whose low bits are n, and exp(r) - 1."""
        shifted = self._fma(x, 1 / np.log(2), _ROUNDER)
        n = self.binary("fsub", shifted, _ROUNDER)
        r = self._fma(n, -_LOG2_LOW, self._fma(n, -_LOG2_HIGH, x))
        less_one = self._fma(self._polynomial(r, _EXP), self.binary("fmul", r, r), r)
        return self.cast("bitcast", shifted, "s32"), less_one

    def _power_of_two(self, n: Value) -> Value:
        return self.cast("bitcast", self.binary("shl", self.binary("add", n, 127), 23), "f32")

    def _exp(self, x: Value) -> Value:
        n, less_one = self._reduced(self._at_most(self._at_least(x, -104), 89))
        # In two factors, since 2^n itself may be out of range.
        half = self.binary("ashr", n, 1)
        first = self._power_of_two(half)
        return self.binary(
            "fmul",
            self._fma(less_one, first, first),
            self._power_of_two(self.binary("sub", n, half)),
        )

    def _moderate_expm1(self, x: Value) -> Value:
        """For |x| < 87."""
        n, less_one = self._reduced(x)
        scale = self._power_of_two(n)
        return self._fma(less_one, scale, self.binary("fsub", scale, 1))

    def _expm1(self, x: Value) -> Value:
        moderate = self._moderate_expm1(self._at_most(self._at_least(x, -20), 20))
        return self.intrinsic(
            "copysign", self.select(self.compare(x, "GT", 20), self._exp(x), moderate), x
        )

    def _tanh(self, x: Value) -> Value:
        size = self._at_most(self.intrinsic("fabs", x), 10)
        e = self._moderate_expm1(self.binary("fadd", size, size))
        return self.intrinsic("copysign", self.binary("fdiv", e, self.binary("fadd", e, 2)), x)

    def _erf(self, x: Value) -> Value:
        size = self._at_most(self.intrinsic("fabs", x), 4)
        log_erfc = self.binary("fmul", self._polynomial(size, _LOG_ERFC), size)
        return self.intrinsic("copysign", self._moderate_expm1(log_erfc), x)

    def _log(self, x: Value) -> Value:
        """With x = 2^e m and m near 1, log(m) is a series in s = (m - 1) / (m + 1)."""
        root_of_half = int(np.float32(0.5**0.5).view(np.int32))
        bits = self.binary("sub", self.cast("bitcast", x, "s32"), root_of_half)
        e = self.cast("sitofp", self.binary("ashr", bits, 23), "f32")
        m = self.cast(
            "bitcast", self.binary("add", self.binary("and", bits, 0x7FFFFF), root_of_half), "f32"
        )
        f = self.binary("fsub", m, 1)
        s = self.binary("fdiv", f, self.binary("fadd", m, 1))
        square = self.binary("fmul", s, s)
        # It is 2s + s³(2/3 + ...), and 2s = f - sf, whose large term is exact.
        rest = self._fma(
            self._polynomial(square, (2 / 9, 2 / 7, 2 / 5, 2 / 3)),
            square,
            self.apply("negate", "f32", [f]),
        )
        result = self._fma(e, _LOG2_HIGH, self._fma(e, _LOG2_LOW, self._fma(s, rest, f)))
        result = self.select(self.compare(x, "LT", np.inf), result, x)
        result = self.select(self.compare(x, "LT", 2.0**-126), -np.inf, result)
        return self.select(self.compare(x, "LT", 0), np.nan, result)

    def _log1p(self, x: Value) -> Value:
        """Scaling by x / (u - 1) undoes the rounding of u = 1 + x."""
        u = self.binary("fadd", x, 1)
        scaled = self.binary(
            "fmul", self._log(u), self.binary("fdiv", x, self.binary("fsub", u, 1))
        )
        is_itself = self.binary("or", self.compare(u, "EQ", 1), self.compare(u, "EQ", np.inf))
        return self.select(is_itself, x, scaled)

    def _quadrant_and_rest(self, x: Value) -> tuple[Value, Value]:
        """With x = n pi / 2 + r, for any float: an integer whose low two bits are n's, and r."""
        wide, fractions = self.cast("fpext", x, "f64"), []
        for part in _TURNS_PER_RADIAN:
            turns = self.binary("fmul", wide, part)
            fractions.append(self.binary("fsub", turns, self.intrinsic("rint", turns)))
        turn = fractions[0]
        for fraction in fractions[1:]:
            turn = self.binary("fadd", turn, fraction)
        quarters = self.binary("fmul", turn, 4)
        whole = self.intrinsic("rint", quarters)
        rest = self.binary("fmul", self.binary("fsub", quarters, whole), np.pi / 2)
        shifted = self.binary("fadd", self.cast("fptrunc", whole, "f32"), _ROUNDER)
        return self.cast("bitcast", shifted, "s32"), self.cast("fptrunc", rest, "f32")

    def _sine(self, x: Value, is_cosine: bool) -> Value:
        if x not in self._reduced_angles:
            self._reduced_angles[x] = self._quadrant_and_rest(x)
        n, r = self._reduced_angles[x]
        n, square = self.binary("add", n, int(is_cosine)), self.binary("fmul", r, r)
        sine = self._fma(self._polynomial(square, _SINE), self.binary("fmul", square, r), r)
        is_odd = self.compare(self.binary("and", n, 1), "NE", 0)
        size = self.cast(
            "bitcast", self.select(is_odd, self._polynomial(square, _COSINE), sine), "s32"
        )
        sign = self.binary("shl", self.binary("and", n, 2), 30)
        result = self.cast("bitcast", self.binary("xor", size, sign), "f32")
        is_tiny = self.compare(self.intrinsic("fabs", x), "LT", 2.0**-12)
        return result if is_cosine else self.select(is_tiny, x, result)
