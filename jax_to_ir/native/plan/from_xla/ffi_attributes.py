"""The attributes of an FFI call, which HLO holds as the text of an MLIR dictionary."""

from typing import Any

import numpy as np
from jaxlib.mlir import ir

from jax_to_ir.native.plan.buffers import constant
from jax_to_ir.native.plan.steps import FfiAttribute, UnsupportedError

_NUMPY_TYPES = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "f32": "float32",
    "f64": "float64",
}


def parse(text: str) -> dict[str, FfiAttribute]:
    with ir.Context():
        return _dictionary(ir.Attribute.parse(text or "{}"))


def _dictionary(attribute: Any) -> dict[str, FfiAttribute]:
    entries = [attribute[index] for index in range(len(attribute))]
    return {entry.name: _value(entry.attr) for entry in sorted(entries, key=lambda e: e.name)}


def _value(attribute: Any) -> FfiAttribute:
    if isinstance(attribute, ir.DictAttr):
        return _dictionary(attribute)
    if isinstance(attribute, ir.StringAttr):
        return bytes(attribute.value_bytes)
    numbers = _numbers(attribute)
    kind = {"i": "s", "u": "u", "f": "f"}.get(numbers.dtype.kind)
    dtype = f"{kind}{8 * numbers.itemsize}" if kind else "pred"
    return constant(numbers.tobytes(), dtype, numbers.shape)


def _numbers(attribute: Any) -> Any:
    """A NumPy scalar or vector."""
    if isinstance(attribute, ir.BoolAttr):
        return np.bool_(attribute.value)
    if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr) and str(attribute.type) in _NUMPY_TYPES:
        return np.dtype(_NUMPY_TYPES[str(attribute.type)]).type(attribute.value)
    if isinstance(attribute, ir.DenseElementsAttr):
        return np.array(attribute).ravel()
    element = str(attribute).removeprefix("array<").rstrip(">").partition(":")[0]
    if element in _NUMPY_TYPES:
        return np.array(list(attribute), _NUMPY_TYPES[element])
    raise UnsupportedError(f"a custom call with the attribute {str(attribute)[:60]}")
