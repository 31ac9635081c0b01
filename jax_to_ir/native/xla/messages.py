"""XLA's protocol buffers. jaxlib has no Python for them, but its library has their descriptors."""

import functools
import importlib.util
import mmap
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_FILES = {
    "CompileOptionsProto": "xla/pjrt/proto/compile_options.proto",
    "ExecutableAndOptionsProto": "xla/pjrt/proto/compile_options.proto",
    "HloModuleProto": "xla/service/hlo.proto",
    "cpu.CompilationResultProto": "xla/service/cpu/executable.proto",
}
_LENGTH_DELIMITED = 2
_SYNTAX = 12
_POOL = descriptor_pool.DescriptorPool()


def jaxlib_directory() -> Path:
    """It is off the import path, because the jax that traces needs a jaxlib of its own version."""
    found = importlib.util.find_spec("pinned_jaxlib")
    assert found and found.submodule_search_locations, "@rules_jax_native is not on the import path"
    return Path(next(iter(found.submodule_search_locations)))


@functools.cache
def message(name: str) -> Any:
    """The class of that message of the package `xla`."""
    _add(_FILES[name])
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"xla.{name}"))


def read_varint(data: bytes | mmap.mmap, position: int) -> tuple[int, int]:
    """Its value, and the position after it."""
    value = shift = 0
    while True:
        byte, position = data[position], position + 1
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return value, position


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def packed_field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | _LENGTH_DELIMITED) + varint(len(content)) + content


@functools.cache
def _library() -> mmap.mmap:
    (path,) = (jaxlib_directory() / "jaxlib").glob("libjax_common.*")
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


@functools.cache
def _add(name: str) -> None:
    """A descriptor starts with its file's name and then its package. Nothing marks its end."""
    library = _library()
    start = end = library.find(packed_field(1, name.encode()) + b"\x12")
    assert start >= 0, f"jaxlib has no descriptor of {name}"
    previous = 1
    # Its fields are in order, and the syntax is the last unless an edition follows.
    while previous <= (number := library[end] >> 3) <= _SYNTAX and previous != _SYNTAX:
        is_delimited = library[end] & 7 == _LENGTH_DELIMITED
        length, end = read_varint(library, end + 1)
        end, previous = end + length * is_delimited, number
    if library[start:end].endswith(packed_field(_SYNTAX, b"editions")):
        end = read_varint(library, end + 1)[1]
    described = descriptor_pb2.FileDescriptorProto.FromString(library[start:end])
    for dependency in described.dependency:
        _add(dependency)
    _POOL.Add(described)
