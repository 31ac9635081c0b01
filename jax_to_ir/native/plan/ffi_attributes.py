"""The attributes of an FFI call, which HLO holds as the text of an MLIR dictionary."""

from typing import Any

import numpy as np
from jaxlib.mlir import ir

from jax_to_ir.native.statements import UnsupportedError

_NUMPY_TYPES = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "f32": "float32",
    "f64": "float64",
}


def parse(text: str) -> dict[str, Any]:
    """Values are NumPy scalars and arrays, bytes, and more dicts."""
    with ir.Context():
        parsed: dict[str, Any] = _value(ir.Attribute.parse(text or "{}"))
    return parsed


def xla_name(dtype: np.dtype[Any]) -> str:
    kind = {"i": "S", "u": "U", "f": "F"}.get(dtype.kind)
    return f"{kind}{8 * dtype.itemsize}" if kind else "PRED"


def _value(attribute: Any) -> Any:
    if isinstance(attribute, ir.DictAttr):
        entries = [attribute[index] for index in range(len(attribute))]
        return {entry.name: _value(entry.attr) for entry in entries}
    if isinstance(attribute, ir.StringAttr):
        return attribute.value_bytes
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
