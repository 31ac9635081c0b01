"""Reads .safetensors and .npz files: their types at once, their values only when asked."""

import dataclasses
import functools
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from jax_to_ir import dtypes
from jax_to_ir.errors import UserError
from jax_to_ir.shapes import ArraySpec
from jax_to_ir.spec import repeated

_MAX_HEADER_BYTES = 100_000_000  # The format's own limit.

_SAFETENSORS_DTYPES = {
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
_DAMAGE = (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclasses.dataclass(frozen=True)
class StoredArray:
    key: str
    spec: ArraySpec
    load: Callable[[], np.ndarray]


def read(path: str) -> list[StoredArray]:
    def listing() -> list[StoredArray]:
        with open(path, "rb") as file:
            is_zip = file.read(4) in (b"PK\3\4", b"PK\5\6")
        arrays = _read_npz(path) if is_zip else _read_safetensors(path)
        if twice := repeated([array.key for array in arrays]):
            raise ValueError(f"{twice[0]} appears twice")
        return arrays

    arrays: list[StoredArray] = _guarded(path, listing)
    return [dataclasses.replace(a, load=functools.partial(_guarded, path, a.load)) for a in arrays]


def _guarded(path: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except OSError as error:
        raise UserError(f"cannot read the weights {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise UserError(f"{path} is not a valid .safetensors or .npz file: {error}") from None


def _read_safetensors(path: str) -> list[StoredArray]:
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if file.peek(1)[:1] != b"{" or length > _MAX_HEADER_BYTES:
            raise ValueError("it starts like neither")
        header = json.loads(file.read(length), object_pairs_hook=list)
    room = os.path.getsize(path) - 8 - length

    arrays = []
    for key, fields in header:
        if key == "__metadata__":
            continue
        entry = dict(fields)
        if entry["dtype"] not in _SAFETENSORS_DTYPES:
            raise ValueError(f"{key} has the unknown dtype {entry['dtype']}")
        shape, (begin, end) = tuple(entry["shape"]), entry["data_offsets"]
        if not all(type(number) is int and number >= 0 for number in (*shape, begin, end)):
            raise ValueError(f"{key} has an invalid shape or offset")
        spec = ArraySpec(_SAFETENSORS_DTYPES[entry["dtype"]], shape)
        dtype = dtypes.to_numpy(spec.dtype)
        if end - begin != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"the offsets of {key} do not match its shape")
        if end > room:
            raise ValueError(f"it is cut short inside {key}")
        load = functools.partial(_load_raw, path, 8 + length + begin, dtype, shape)
        arrays.append(StoredArray(key, spec, load))
    return arrays


def _load_raw(path: str, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> np.ndarray:
    if 0 in shape:
        return np.zeros(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    return np.asarray(np.memmap(path, np.uint8, "r", offset, size)).view(dtype).reshape(shape)


def _read_npz(path: str) -> list[StoredArray]:
    arrays = []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                is_first_version = np.lib.format.read_magic(member) == (1, 0)
                shape, _, dtype = (
                    np.lib.format.read_array_header_1_0(member)
                    if is_first_version
                    else np.lib.format.read_array_header_2_0(member)
                )
            key, dtype_name = name.removesuffix(".npy"), dtypes.name_of(dtype)
            if dtype_name is None:
                raise ValueError(
                    f"{key} has the dtype {dtype}; save each array under its own name, and types "
                    "that NumPy lacks in a .safetensors file"
                )
            load = functools.partial(_load_member, path, name)
            arrays.append(StoredArray(key, ArraySpec(dtype_name, shape), load))
    return arrays


def _load_member(path: str, name: str) -> np.ndarray:
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        array: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
