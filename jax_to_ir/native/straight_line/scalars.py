"""A graph of operations on single numbers, in which equal operations are one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jax_to_ir.native.graph.integers import COMPARISONS
from jax_to_ir.native.plan import expressions
from jax_to_ir.signature.dtypes import to_numpy

# Of numbers in a Scalars, or of values.
Array = np.ndarray[Any, Any]

# Those that NumPy rounds exactly as the compiled code would.
_FOLDED: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": np.add,
    "and": np.bitwise_and,
    "divide": np.divide,
    "multiply": np.multiply,
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "sqrt": np.sqrt,
    "subtract": np.subtract,
    "xor": np.bitwise_xor,
}


class UnsuitableError(Exception):
    """Straight-line code cannot do a step, or would be too long."""


class Scalar(NamedTuple):
    """As an expressions.Node, whose operands go by their numbers."""

    opcode: str
    dtype: str
    operands: tuple[int, ...]
    detail: Any


class Scalars:
    """It folds constants, and otherwise simplifies nothing: the elements of an array then keep one
    structure, which is what lets them share vectors."""

    def __init__(self) -> None:
        self.all: list[Scalar] = []
        self.values: dict[int, Any] = {}
        # How many operations were asked for, which is what XLA's kernels would execute.
        self.applications = 0
        self._numbers: dict[Scalar, int] = {}

    def add(self, scalar: Scalar) -> int:
        number = self._numbers.setdefault(scalar, len(self.all))
        if number == len(self.all):
            self.all.append(scalar)
        return number

    def constant(self, value: Any, dtype: str) -> int:
        typed = to_numpy(dtype).type(value)
        number = self.add(Scalar("constant", dtype, (), typed.tobytes()))
        self.values[number] = typed
        return number

    def constants(self, values: Array, dtype: str) -> Array:
        return np.array([self.constant(v, dtype) for v in values.flat], int).reshape(values.shape)

    def apply(
        self, opcode: str, *operands: Any, dtype: str | None = None, detail: Any = None
    ) -> Array:
        """Elementwise. The result has the type of the last operand, unless it is given."""
        arrays = np.broadcast_arrays(*operands)
        if not arrays[0].size:
            return np.zeros(arrays[0].shape, int)
        operand_type = self.all[arrays[-1].flat[0]].dtype
        if opcode not in expressions.OPCODES.get(operand_type, ()):
            raise UnsuitableError
        self.applications += arrays[0].size
        dtype = dtype or ("pred" if opcode in ("compare", "is-finite") else operand_type)
        each = zip(*(array.ravel().tolist() for array in arrays), strict=True)
        with np.errstate(all="ignore"):
            numbers = [self._one(Scalar(opcode, dtype, numbers, detail)) for numbers in each]
        return np.array(numbers, int).reshape(arrays[0].shape)

    def compare(self, a: Any, direction: str, b: Any) -> Array:
        return self.apply("compare", a, b, detail=direction)

    def _one(self, scalar: Scalar) -> int:
        operands, values = scalar.operands, self.values
        if scalar.opcode == "select":
            if operands[0] in values or operands[1] == operands[2]:
                return operands[1 if values.get(operands[0]) else 2]
        elif operands[0] in values and operands[-1] in values:
            folded = _fold(scalar, [values[operand] for operand in operands])
            if folded is not None and not _is_denormal(folded):
                return self.constant(folded, scalar.dtype)
        return self.add(scalar)


def _fold(scalar: Scalar, values: list[Any]) -> Any:
    is_float = values[0].dtype.kind == "f"
    if any(map(_is_denormal, values)):
        return None
    if scalar.opcode in _FOLDED:
        return _FOLDED[scalar.opcode](*values)
    if scalar.opcode == "compare":
        return COMPARISONS[scalar.detail](*values)
    if scalar.opcode in ("maximum", "minimum") and not is_float:
        return max(values) if scalar.opcode == "maximum" else min(values)
    if scalar.opcode == "convert" and (not is_float or scalar.dtype[0] == "f"):
        return values[0].astype(to_numpy(scalar.dtype))
    return None


def _is_denormal(value: Any) -> bool:
    """Compiled code flushes those to zero."""
    return value.dtype.kind == "f" and bool(0 < abs(value) < np.finfo(value.dtype).tiny)
