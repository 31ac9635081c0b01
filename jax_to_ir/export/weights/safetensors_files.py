"""The types of the safetensors format, and a writer of it, which is how C++ gets any checkpoint."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors

from jax_to_ir.errors import UserError, cannot_write
from jax_to_ir.export.weights.stored import StoredArray
from jax_to_ir.signature import dtypes

DTYPES = {
    "BOOL": "pred",
    **{f"I{bits}": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{name: name.lower() for name in ("U8", "U16", "U32", "U64")},
    **{name: name.lower() for name in ("BF16", "F16", "F32", "F64", "C64")},
    "F8_E4M3": "f8e4m3fn",
    "F8_E4M3FNUZ": "f8e4m3fnuz",
    "F8_E5M2": "f8e5m2",
    "F8_E5M2FNUZ": "f8e5m2fnuz",
    "F8_E8M0": "f8e8m0fnu",
}
_CODES = {dtype: code for code, dtype in DTYPES.items()}
# Two elements share a byte, the first in its low bits. We read these, and write them wider.
PACKED_DTYPES = {"F4": "f4e2m1fn"}
# For the narrow types that the format lacks, by their first letter. The loader narrows them again.
_WIDER = {"s": "I8", "u": "U8", "f": "F16"}


def write(arrays: Sequence[StoredArray], path: Path) -> None:
    values = {
        array.key: np.asarray(array.load(), dtypes.to_numpy(DTYPES[_code(array)]), order="C")
        for array in arrays
    }
    specs = {
        key: safetensors.TensorSpec(
            dtype=each.dtype.name, shape=each.shape, data_ptr=each.ctypes.data, data_len=each.nbytes
        )
        for key, each in values.items()
    }
    try:
        safetensors.serialize_file(specs, path)
    except safetensors.SafetensorError as error:
        raise cannot_write(f"cannot write {path}: {error}") from None


def _code(array: StoredArray) -> str:
    dtype = array.spec.dtype
    if array.key == "__metadata__":
        raise UserError("a .safetensors file cannot hold an array named __metadata__; rename it")
    if not (code := _CODES.get(dtype) or _WIDER.get(dtype[0])):
        raise UserError(
            f"a .safetensors file cannot hold {array.key}, which is {array.spec}; save it as c64"
        )
    return code
