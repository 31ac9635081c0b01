"""Arrays as XLA's LiteralProto, bit for bit."""

from typing import Any

import numpy as np

from jax_to_ir.native.graph.operations import Array, Type
from jax_to_ir.native.xla import messages
from jax_to_ir.signature.dtypes import to_numpy

# Protobuf stores these as varints, and all others as their bytes.
_VARINTS = ("pred", "s32", "s64", "u32", "u64")


def read(literal: Any, of_type: Type) -> Array:
    dtype, stored = to_numpy(of_type.dtype), getattr(literal, f"{of_type.dtype}s")
    if of_type.dtype in _VARINTS:
        flat = np.fromiter(stored, dtype, len(stored))
    elif isinstance(stored, bytes):
        flat = np.frombuffer(stored, dtype)
    else:  # As Python's floats, a NaN could lose bits.
        content = literal.SerializeToString()  # Only the shape comes before them.
        size = len(stored) * np.finfo(dtype).dtype.itemsize
        flat = np.frombuffer(content, dtype, offset=len(content) - size)
    order = of_type.major_to_minor
    return flat.reshape([of_type.shape[axis] for axis in order]).transpose(np.argsort(order))


def write(value: Array, dtype: str, literal: Any) -> None:
    """In row-major order."""
    name = f"{dtype}s"
    if dtype in _VARINTS:
        getattr(literal, name).extend(value.ravel().tolist())
        return
    if dtype in ("s2", "s4"):  # XLA extends the sign over the byte.
        value = value.astype(np.int8)
    number = literal.DESCRIPTOR.fields_by_name[name].number
    literal.MergeFromString(messages.packed_field(number, value.tobytes()))
