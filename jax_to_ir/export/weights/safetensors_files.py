"""The types of the safetensors format, and a writer of it, which is how C++ gets any checkpoint."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jax_to_ir.errors import UserError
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
    codes = {array.key: _code(array) for array in arrays}
    types = {key: dtypes.to_numpy(DTYPES[code]) for key, code in codes.items()}
    # The widest come first, which aligns every array.
    ordered = sorted(arrays, key=lambda array: (-types[array.key].itemsize, array.key))
    header, end = {}, 0
    for array in ordered:
        key, shape = array.key, list(map(int, array.spec.shape))
        begin, end = end, end + math.prod(shape) * types[key].itemsize
        header[key] = {"dtype": codes[key], "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for array in ordered:
            values = np.ascontiguousarray(array.load(), types[array.key])
            file.write(values.reshape(-1).view(np.uint8).data)


def _code(array: StoredArray) -> str:
    dtype = array.spec.dtype
    if array.key == "__metadata__":
        raise UserError("a .safetensors file cannot hold an array named __metadata__; rename it")
    if not (code := _CODES.get(dtype) or _WIDER.get(dtype[0])):
        raise UserError(
            f"a .safetensors file cannot hold {array.key}, which is {array.spec}; save it as c64"
        )
    return code
