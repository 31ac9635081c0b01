"""Reads .safetensors and .npz files and their indexes: types at once, values only when asked."""

import codecs
import contextlib
import functools
import hashlib
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors

from jax_to_ir.errors import UserError
from jax_to_ir.export.spec import repeated
from jax_to_ir.export.weights import foreign_formats, orbax_checkpoints, safetensors_files
from jax_to_ir.export.weights.stored import Checkpoint, StoredArray
from jax_to_ir.signature import dtypes
from jax_to_ir.signature.shapes import ArraySpec

_MAX_HEADER_BYTES = 100_000_000  # The format's own limit, and ours for an index.

_DAMAGE = (
    *(KeyError, TypeError, EOFError, RuntimeError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)
_WHITE_SPACE = b" \t\r\n"


def read(*paths: str) -> Checkpoint:
    """The arrays of one argument: those of the files, and of the shards that an index names."""
    if orbax_checkpoints.is_checkpoint(paths):
        return orbax_checkpoints.read(paths)
    shards = _Shards()
    for path in paths:
        shards.add(path, may_be_index=True)
    return Checkpoint([array for _, array in shards.arrays.values()])


def files_to_load(paths: Sequence[str], directory: Path) -> list[str]:
    """The files to give C++: `paths`, unless the checkpoint must be converted into `directory`."""
    if not orbax_checkpoints.is_checkpoint(paths):
        return list(paths)
    # Methods that share a checkpoint must share its file too.
    converted = directory / f"{hashlib.sha256(repr(paths).encode()).hexdigest()[:16]}.safetensors"
    if not converted.exists():
        safetensors_files.write(read(*paths).arrays, converted)
    return [str(converted)]


class _Source:
    """A file that is opened again for each array, and must stay as it first was.

    It is never mapped: saving it again truncates it, and reading a mapping then raises SIGBUS.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._version: tuple[int, ...] | None = None

    @contextlib.contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        try:
            if os.path.isdir(self.path):
                raise foreign_formats.refusal("a directory, but no Orbax checkpoint")
            with open(self.path, "rb") as file:
                self._check_unchanged(file)
                try:
                    yield file
                finally:  # A file that is being saved looks damaged.
                    self._check_unchanged(file)
        except OSError as error:
            raise UserError(
                f"cannot read the weights {self.path}: {error.strerror or error}"
            ) from None
        except ValueError as error:
            raise UserError(f"{self.path}: {error}") from None
        except safetensors.SafetensorError as error:
            raise UserError(
                f"{self.path}: it is cut short or damaged, as after a download that was restarted "
                f"({error}). Download or save it again"
            ) from None
        except _DAMAGE as error:
            raise UserError(f"{self.path}: it is cut short or damaged: {error}") from None

    def _check_unchanged(self, file: BinaryIO) -> None:
        status = os.fstat(file.fileno())
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        self._version = self._version or version
        if version != self._version:
            raise ValueError("it changed while it was being read; build again once it is saved")


class _Shards:
    def __init__(self) -> None:
        self.arrays: dict[str, tuple[_Source, StoredArray]] = {}
        self._sources: dict[str, _Source] = {}

    def add(self, path: str, may_be_index: bool) -> _Source:
        source = _Source(path)
        # A shard may be named by the caller and by the index.
        if (first := self._sources.setdefault(os.path.realpath(path), source)) is not source:
            return first
        with source.opened() as file:
            start = file.read(64)
            file.seek(0)
            if _starts_like_safetensors(start):
                self._insert(source, _read_safetensors(source, file))
            elif start.startswith((b"PK\3\4", b"PK\5\6")):
                self._insert(source, _read_npz(source, file))
            elif not start.removeprefix(codecs.BOM_UTF8).lstrip(_WHITE_SPACE).startswith(b"{"):
                raise foreign_formats.refusal(foreign_formats.describe(path, start))
            elif may_be_index:
                self._add_shards(path, _read_index(file))
            else:
                raise ValueError("it is JSON, not a shard")
        return source

    def _insert(self, source: _Source, arrays: list[StoredArray]) -> None:
        if twice := repeated([array.key for array in arrays]):
            raise ValueError(f"{twice[0]} appears twice")
        for array in arrays:
            if array.key in self.arrays:
                raise ValueError(f"{array.key} is also in {self.arrays[array.key][0].path}")
            self.arrays[array.key] = (source, array)

    def _add_shards(self, index: str, weight_map: dict[str, Any]) -> None:
        for key, name in weight_map.items():
            if not isinstance(name, str) or name[:1] in ("", "/") or ".." in name.split("/"):
                raise ValueError(f"the shard of {key} must be a file in the index's directory")
            # Not the directory behind a link: Bazel and Hugging Face's cache link each file.
            path = os.path.join(os.path.dirname(index), name)
            if not os.path.exists(path):
                raise ValueError(
                    f"its shard {path} is missing. Under Bazel, give `weights` a filegroup of the "
                    "index and its shards"
                )
            shard = self.add(path, may_be_index=False)
            if key not in self.arrays or self.arrays[key][0] is not shard:
                raise ValueError(f"it lists {key} in {name}, which lacks it")


def _read_index(file: BinaryIO) -> dict[str, Any]:
    if os.fstat(file.fileno()).st_size > _MAX_HEADER_BYTES:
        raise ValueError("it is an index of more than 100 MB")
    try:
        weight_map = json.loads(file.read().decode("utf-8-sig")).get("weight_map")
    except ValueError as error:
        raise ValueError(f"bad index: {error}") from None
    if not isinstance(weight_map, dict):
        raise foreign_formats.refusal("JSON without a weight_map")
    return weight_map


def _starts_like_safetensors(start: bytes) -> bool:
    # Some writers align the data by padding the header at its start.
    is_json = len(start) > 8 and start[8] in b"{" + _WHITE_SPACE
    return is_json and int.from_bytes(start[:8], "little") <= _MAX_HEADER_BYTES


def _read_safetensors(source: _Source, file: BinaryIO) -> list[StoredArray]:
    """The package checks the header, but cannot give NumPy every type, so we read the values."""
    offset, arrays = 8 + int.from_bytes(file.read(8), "little"), []
    with safetensors.safe_open(source.path, "numpy", backend="pread") as header:
        for key in header.offset_keys():
            entry = header.get_slice(key)
            code, shape = entry.get_dtype(), tuple(entry.get_shape())
            packed = safetensors_files.PACKED_DTYPES.get(code)
            if not (name := packed or safetensors_files.DTYPES.get(code)):
                raise ValueError(f"{key} has the dtype {code}, which XLA lacks")
            dtype = dtypes.to_numpy(name)
            size = math.prod(shape) * dtype.itemsize // (2 if packed else 1)
            load = functools.partial(_load_raw, source, offset, size, dtype, shape)
            arrays.append(StoredArray(key, ArraySpec(name, shape), load))
            offset += size
    return arrays


def _load_raw(
    source: _Source, offset: int, size: int, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> np.ndarray:
    with source.opened() as file:
        content = np.fromfile(file, np.uint8, size, offset=offset)
        if size < math.prod(shape):
            content = np.stack([content & 15, content >> 4], axis=1)
        return content.view(dtype).reshape(shape)


def _read_npz(source: _Source, file: BinaryIO) -> list[StoredArray]:
    arrays = []
    with zipfile.ZipFile(file) as archive:
        foreign_formats.refuse_foreign_archive(archive.namelist())
        for name in archive.namelist():
            with archive.open(name) as member:
                if member.read(6) != np.lib.format.MAGIC_PREFIX:
                    raise foreign_formats.refusal(f"a zip archive whose {name} is not an array")
                member.seek(0)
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
            load = functools.partial(_load_member, source, name)
            arrays.append(StoredArray(key, ArraySpec(dtype_name, shape), load))
    return arrays


def _load_member(source: _Source, name: str) -> np.ndarray:
    with source.opened() as file, zipfile.ZipFile(file) as archive, archive.open(name) as member:
        array: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
