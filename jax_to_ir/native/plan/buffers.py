"""The arrays that steps read and write, and the memory that those lie in."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Sequence
from typing import Literal

from jax_to_ir.native.graph.sizes import is_symbolic, most
from jax_to_ir.native.shared_constants import ALIGNMENT
from jax_to_ir.signature.dtypes import bits_of


@dataclasses.dataclass(frozen=True)
class Allocation:
    """Memory in which XLA has placed buffers."""

    index: int
    size: int
    # The number of the input that it starts as.
    parameter: int | None = None
    holds_a_result: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class Constant:
    data: bytes | memoryview

    @functools.cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.data).digest()


@dataclasses.dataclass(frozen=True)
class Weight:
    """An array that a class loads once, as its file has it."""

    # Among the inputs of the plan's preparation.
    index: int


@dataclasses.dataclass(frozen=True, eq=False)
class Prepared:
    """What the plan's preparation makes of weights when they are loaded."""

    size: int


@dataclasses.dataclass(frozen=True)
class Workspace:
    """Scratch memory that lasts for one step."""


@dataclasses.dataclass(frozen=True)
class CallArray:
    """An argument or a result of a call that XLA has yet to give buffers."""

    index: int
    is_result: bool = False


@dataclasses.dataclass(frozen=True)
class Region:
    """Memory that a library has at run time. Once buffers are assigned, each lies in one."""

    kind: Literal["input", "output", "scratch", "constants", "weights", "sizes"]
    # Which input or output.
    index: int | None = None


Storage = Allocation | Constant | Weight | Prepared | Workspace | CallArray | Region


@dataclasses.dataclass(frozen=True)
class Buffer:
    storage: Storage
    # In bytes.
    offset: int
    size: int
    dtype: str = "u8"
    shape: tuple[int, ...] = ()
    major_to_minor: tuple[int, ...] = ()
    # It may hold several arrays of that shape, of which a step reads the one that an s32 chooses.
    count: int = 1
    index: "Buffer | None" = None

    @property
    def choices(self) -> list["Buffer"]:
        size = self.size // self.count
        return [
            dataclasses.replace(self, offset=self.offset + i * size, size=size, count=1, index=None)
            for i in range(self.count)
        ]

    @property
    def content(self) -> memoryview | None:
        """The bytes of a constant."""
        if not isinstance(self.storage, Constant):
            return None
        return memoryview(self.storage.data)[self.offset : self.offset + self.size]

    @property
    def identity(self) -> object:
        """Of its storage. Each method has constants of its own, so those go by their content."""
        return self.storage.digest if isinstance(self.storage, Constant) else self.storage

    @property
    def is_loaded(self) -> bool:
        """Whether it comes from the weights that a class loads."""
        return isinstance(self.storage, Weight | Prepared)

    @property
    def is_invariant(self) -> bool:
        """Whether it is the same in every call."""
        return self.is_loaded or isinstance(self.storage, Constant)

    @property
    def used(self) -> int:
        """The bytes that it has in a call. With a symbolic shape, `size` is the most of those."""
        return math.prod(self.shape) * self.width if is_symbolic(*self.shape) else self.size

    @property
    def width(self) -> int:
        """The bytes of one element, which is 0 if several share a byte."""
        return bits_of(self.dtype) // 8

    @property
    def strides(self) -> list[int]:
        """In elements."""
        strides, stride = [0] * len(self.shape), 1
        for axis in reversed(self.major_to_minor):
            strides[axis], stride = stride, stride * self.shape[axis]
        return strides

    def starts_at(self, other: "Buffer") -> bool:
        return (self.storage, self.offset) == (other.storage, other.offset)

    def covers(self, other: "Buffer") -> bool:
        distance = other.offset - self.offset
        return self.storage == other.storage and 0 <= distance <= self.size - other.size

    def overlaps(self, other: "Buffer") -> bool:
        distance = self.offset - other.offset
        return self.storage == other.storage and -self.size < distance < other.size

    def merged(self, axes: Sequence[int]) -> tuple[int, int] | None:
        """The size and stride of `axes` as one axis, if they follow each other in memory."""
        longer = [axis for axis in axes if self.shape[axis] != 1]
        strides = self.strides
        for outer, inner in zip(longer, longer[1:], strict=False):
            if strides[outer] != strides[inner] * self.shape[inner]:
                return None
        return math.prod(self.shape[axis] for axis in axes), strides[longer[-1]] if longer else 1


def constant(data: bytes, dtype: str = "u8", shape: tuple[int, ...] = ()) -> Buffer:
    return Buffer(Constant(data), 0, len(data), dtype, shape, tuple(range(len(shape))))


def prepared(size: int) -> Buffer:
    return Buffer(Prepared(size), 0, size)


def aligned(size: int) -> int:
    return most(size) + -most(size) % ALIGNMENT


def workspace(size: int, offset: int = 0) -> Buffer:
    return Buffer(Workspace(), offset, most(size))
