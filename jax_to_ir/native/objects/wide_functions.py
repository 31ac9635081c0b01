"""The trigonometric functions and powers of f32, on whole vectors and without a call.

They work in f64, so that each is within about a rounding for every argument."""

import math
from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.objects.instructions import Instructions, Value, constant

# Adding it to a number of less than 2^51 leaves that, rounded, in the lowest bits.
_ROUNDER = 1.5 * 2**52
# pi / 2 in two parts. The first has 33 bits, so its product with a count of 20 bits is exact.
_HALF_PI_HIGH, _HALF_PI_LOW = float.fromhex("0x1.921fb544p0"), 6.077100506506192e-11
_LARGE_ANGLE = 2.0**20
# The first 224 bits of 2 / pi.
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163AB
# 1 / (2 pi) as a sum of parts of 29 bits, whose products with a float are exact in f64.
_TURNS_PER_RADIAN = [
    (_TWO_OVER_PI >> 224 - 29 * i & (1 << 29) - 1) * 2.0 ** (-29 * i - 2) for i in range(1, 8)
]
# Taylor's series, with the highest power first. These two are in r², for |r| <= pi / 4.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(6))]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in reversed(range(6))]
_EXP = [1 / math.factorial(n) for n in reversed(range(9))]
# log((1 + s) / (1 - s)) / s, in s².
_LOG = [2 / (2 * n + 1) for n in reversed(range(7))]
# A fit of atan(t) / t, in t², for |t| <= tan(pi / 8).
_ARCTANGENT = (
    0.04752233393790999,
    -0.08480715604558546,
    0.11045605776606844,
    -0.14282095300130987,
    0.1999990772177674,
    -0.3333333255730026,
    1,
)


class WideFunctions(Instructions):
    def __init__(self) -> None:
        super().__init__()
        # A sine and a cosine share this work.
        self._reduced_angles: dict[Value, tuple[Value, Value]] = {}

    def wide_function(self, opcode: str, operands: Sequence[Value]) -> Value:
        """One of expressions.WIDE_OPCODES."""
        x = operands[0]
        match opcode:
            case "sine" | "cosine":
                return self._sine(x, is_cosine=opcode == "cosine")
            case "tan":
                return self._narrow(self._tangent(x))
            case "power":
                return self._power(*operands)
            case "cbrt":
                third = self.binary("fmul", self._wide_log(x), 1 / 3)
                return self.intrinsic("copysign", self._narrow(self._wide_exp(third)), x)
            case "atan2":
                return self._narrow(self._angle(*map(self._wide, operands)))
        wide = self._wide(x)
        other = self.intrinsic("sqrt", self.fma(wide, self.binary("fmul", wide, -1), 1))
        return self._narrow(self._angle(*(wide, other)[:: 1 if opcode == "asin" else -1]))

    def fma(self, a: Value, b: Value | float, c: Value | float) -> Value:
        terms = (t if isinstance(t, Value) else constant(t, a.dtype, a.lanes) for t in (a, b, c))
        return self.intrinsic("fmuladd", *terms)

    def polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        result = constant(coefficients[0], x.dtype, x.lanes)
        for coefficient in coefficients[1:]:
            result = self.fma(result, x, coefficient)
        return result

    def at_most(self, x: Value, most: float) -> Value:
        """A NaN stays."""
        return self.select(self.compare(x, "GT", most), most, x)

    def at_least(self, x: Value, least: float) -> Value:
        return self.select(self.compare(x, "LT", least), least, x)

    def exponent_and_mantissa(self, x: Value) -> tuple[Value, Value]:
        """With x = 2^e m for a positive x, and m between the roots of 1/2 and 2."""
        root_of_half = int(np.float32(0.5**0.5).view(np.int32))
        bits = self.binary("sub", self.cast("bitcast", x, "s32"), root_of_half)
        mantissa = self.binary("add", self.binary("and", bits, 0x7FFFFF), root_of_half)
        exponent = self.cast("sitofp", self.binary("ashr", bits, 23), "f32")
        return exponent, self.cast("bitcast", mantissa, "f32")

    def _wide(self, x: Value) -> Value:
        return self.cast("fpext", x, "f64")

    def _narrow(self, x: Value) -> Value:
        return self.cast("fptrunc", x, "f32")

    def _has_sign_bit(self, x: Value) -> Value:
        return self.compare(self.cast("bitcast", x, f"s{x.dtype[1:]}"), "LT", 0)

    def _quadrant_and_rest(self, x: Value) -> tuple[Value, Value]:
        """With x = n pi / 2 + r: an integer whose low two bits are n's, and r in f64."""
        if x in self._reduced_angles:
            return self._reduced_angles[x]
        wide = self._wide(x)
        shifted = self.fma(wide, 2 / np.pi, _ROUNDER)
        n = self.binary("fsub", shifted, _ROUNDER)
        usual = [shifted, self.fma(n, -_HALF_PI_LOW, self.fma(n, -_HALF_PI_HIGH, wide))]
        is_large = self.compare(self.intrinsic("fabs", x), "GT", _LARGE_ANGLE)

        def with_large_ones() -> list[Value]:
            pairs = zip(self._reduced_in_turns(wide), usual, strict=True)
            return [self.select(is_large, *pair) for pair in pairs]

        shifted, rest = self.when(self.any_of(is_large), with_large_ones, usual, is_rare=True)
        quadrant = self.cast("trunc", self.cast("bitcast", shifted, "s64"), "s32")
        return self._reduced_angles.setdefault(x, (quadrant, rest))

    def _reduced_in_turns(self, wide: Value) -> tuple[Value, Value]:
        """The same for any float, but several times slower, and with n beside _ROUNDER."""
        fractions = []
        for part in _TURNS_PER_RADIAN:
            turns = self.binary("fmul", wide, part)
            fractions.append(self.binary("fsub", turns, self.intrinsic("rint", turns)))
        turn = fractions[0]
        for fraction in fractions[1:]:
            turn = self.binary("fadd", turn, fraction)
        quarters = self.binary("fmul", turn, 4)
        whole = self.intrinsic("rint", quarters)
        rest = self.binary("fmul", self.binary("fsub", quarters, whole), np.pi / 2)
        return self.binary("fadd", whole, _ROUNDER), rest

    def _is_odd(self, n: Value) -> Value:
        return self.compare(self.binary("and", n, 1), "NE", 0)

    def _sine(self, x: Value, is_cosine: bool) -> Value:
        """Its series are exact enough in f32."""
        n, wide_rest = self._quadrant_and_rest(x)
        n, r = self.binary("add", n, int(is_cosine)), self._narrow(wide_rest)
        square = self.binary("fmul", r, r)
        sine = self.fma(self.polynomial(square, _SINE[1:-1]), self.binary("fmul", square, r), r)
        size = self.select(self._is_odd(n), self.polynomial(square, _COSINE), sine)
        sign = self.binary("shl", self.binary("and", n, 2), 30)
        bits = self.binary("xor", self.cast("bitcast", size, "s32"), sign)
        is_tiny = self.compare(self.intrinsic("fabs", x), "LT", 2.0**-12)
        result = self.cast("bitcast", bits, "f32")
        return result if is_cosine else self.select(is_tiny, x, result)

    def _tangent(self, x: Value) -> Value:
        n, r = self._quadrant_and_rest(x)
        square, is_odd = self.binary("fmul", r, r), self._is_odd(n)
        sine = self.binary("fmul", self.polynomial(square, _SINE), r)
        cosine = self.polynomial(square, _COSINE)
        above = self.select(is_odd, self.binary("fmul", cosine, -1), sine)
        return self.binary("fdiv", above, self.select(is_odd, sine, cosine))

    def _angle(self, y: Value, x: Value) -> Value:
        """atan2, in f64. Two infinities become two equal numbers."""
        up, across = (self.at_most(self.intrinsic("fabs", each), 1e150) for each in (y, x))
        is_steep = self.compare(up, "GT", across)
        less, more = self.select(is_steep, across, up), self.select(is_steep, up, across)
        # Past half of an octant, the angle is measured from its diagonal.
        is_near = self.compare(less, "GT", self.binary("fmul", more, np.tan(np.pi / 8)))
        above = self.select(is_near, self.binary("fsub", less, more), less)
        below = self.select(is_near, self.binary("fadd", less, more), more)
        t = self.binary("fdiv", above, self.at_least(below, 1e-300))
        start = self.select(is_near, np.pi / 4, constant(0, "f64", x.lanes))
        angle = self.fma(self.polynomial(self.binary("fmul", t, t), _ARCTANGENT), t, start)
        angle = self.select(is_steep, self.fma(angle, -1, np.pi / 2), angle)
        angle = self.select(self._has_sign_bit(x), self.fma(angle, -1, np.pi), angle)
        return self.intrinsic("copysign", angle, y)

    def _wide_log(self, x: Value) -> Value:
        """Of the magnitude of an f32."""
        size = self.intrinsic("fabs", x)
        exponent, m = self.exponent_and_mantissa(size)
        exponent = self.select(self.compare(size, "LT", np.inf), exponent, size)
        exponent = self.select(self.compare(size, "LT", 2.0**-126), -np.inf, exponent)
        m = self._wide(m)
        s = self.binary("fdiv", self.binary("fsub", m, 1), self.binary("fadd", m, 1))
        of_mantissa = self.binary("fmul", self.polynomial(self.binary("fmul", s, s), _LOG), s)
        return self.fma(self._wide(exponent), np.log(2), of_mantissa)

    def _wide_exp(self, x: Value) -> Value:
        """Where an f32 can hold it. Beyond that it rounds to zero or to infinity."""
        x = self.at_most(self.at_least(x, -110), 90)
        shifted = self.fma(x, 1 / np.log(2), _ROUNDER)
        r = self.fma(self.binary("fsub", shifted, _ROUNDER), -np.log(2), x)
        bits = self.binary(
            "shl", self.binary("add", self.cast("bitcast", shifted, "s64"), 1023), 52
        )
        return self.binary("fmul", self.polynomial(r, _EXP), self.cast("bitcast", bits, "f64"))

    def _power(self, x: Value, y: Value) -> Value:
        """With C's results for zeros, infinities and NaN."""
        logarithm = self.binary("fmul", self._wide_log(x), self._wide(y))
        is_unit = self.compare(self.intrinsic("fabs", x), "EQ", 1)
        is_one = self.binary("or", is_unit, self.compare(y, "EQ", 0))
        size = self.select(is_one, 1, self._narrow(self._wide_exp(logarithm)))
        half = self.binary("fmul", y, 0.5)
        is_whole, is_even = (self.compare(self.intrinsic("rint", n), "EQ", n) for n in (y, half))
        is_odd = self.binary("xor", is_whole, self.binary("and", is_whole, is_even))
        signed = self.select(is_odd, self.intrinsic("copysign", size, x), size)
        is_negative = self.binary("and", self.compare(x, "LT", 0), self.compare(x, "GT", -np.inf))
        return self.select(is_whole, signed, self.select(is_negative, np.nan, size))
