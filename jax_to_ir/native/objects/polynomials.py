"""The exponential functions and logarithms of f32, without a call. Each is within 3 roundings."""

from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.objects.instructions import Value
from jax_to_ir.native.objects.wide_functions import WideFunctions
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


class VectorMath(WideFunctions):
    # For expressions.WIDE_OPCODES of f32. Only bare metal does, and it has no vectors.
    calls_libm = False

    def apply(
        self, opcode: str, dtype: str, operands: Sequence[Value], detail: object = None
    ) -> Value:
        if dtype == "f32" and opcode in expressions.WIDE_OPCODES and not self.calls_libm:
            return self.wide_function(opcode, operands)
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

    def _reduced(self, x: Value) -> tuple[Value, Value]:
        """With x = n log(2) + r, an integer whose low bits are n, and exp(r) - 1."""
        shifted = self.fma(x, 1 / np.log(2), _ROUNDER)
        n = self.binary("fsub", shifted, _ROUNDER)
        r = self.fma(n, -_LOG2_LOW, self.fma(n, -_LOG2_HIGH, x))
        less_one = self.fma(self.polynomial(r, _EXP), self.binary("fmul", r, r), r)
        return self.cast("bitcast", shifted, "s32"), less_one

    def _power_of_two(self, n: Value) -> Value:
        return self.cast("bitcast", self.binary("shl", self.binary("add", n, 127), 23), "f32")

    def _exp(self, x: Value) -> Value:
        n, less_one = self._reduced(self.at_most(self.at_least(x, -104), 89))
        # In two factors, since 2^n itself may be out of range.
        half = self.binary("ashr", n, 1)
        first = self._power_of_two(half)
        return self.binary(
            "fmul",
            self.fma(less_one, first, first),
            self._power_of_two(self.binary("sub", n, half)),
        )

    def _moderate_expm1(self, x: Value) -> Value:
        """For |x| < 87."""
        n, less_one = self._reduced(x)
        scale = self._power_of_two(n)
        return self.fma(less_one, scale, self.binary("fsub", scale, 1))

    def _expm1(self, x: Value) -> Value:
        moderate = self._moderate_expm1(self.at_most(self.at_least(x, -20), 20))
        return self.intrinsic(
            "copysign", self.select(self.compare(x, "GT", 20), self._exp(x), moderate), x
        )

    def _tanh(self, x: Value) -> Value:
        size = self.at_most(self.intrinsic("fabs", x), 10)
        e = self._moderate_expm1(self.binary("fadd", size, size))
        return self.intrinsic("copysign", self.binary("fdiv", e, self.binary("fadd", e, 2)), x)

    def _erf(self, x: Value) -> Value:
        size = self.at_most(self.intrinsic("fabs", x), 4)
        log_erfc = self.binary("fmul", self.polynomial(size, _LOG_ERFC), size)
        return self.intrinsic("copysign", self._moderate_expm1(log_erfc), x)

    def _log(self, x: Value) -> Value:
        """With x = 2^e m and m near 1, log(m) is a series in s = (m - 1) / (m + 1)."""
        e, m = self.exponent_and_mantissa(x)
        f = self.binary("fsub", m, 1)
        s = self.binary("fdiv", f, self.binary("fadd", m, 1))
        square = self.binary("fmul", s, s)
        # It is 2s + s³(2/3 + ...), and 2s = f - sf, whose large term is exact.
        rest = self.fma(
            self.polynomial(square, (2 / 9, 2 / 7, 2 / 5, 2 / 3)),
            square,
            self.apply("negate", "f32", [f]),
        )
        result = self.fma(e, _LOG2_HIGH, self.fma(e, _LOG2_LOW, self.fma(s, rest, f)))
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
