"""What a run of steps has read and written so far."""

import dataclasses
import math

import numpy as np

from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.expressions import OPCODES, Place
from jax_to_ir.native.straight_line.scalars import Array, Scalar, Scalars, UnsuitableError
from jax_to_ir.signature.dtypes import to_numpy

# The most elements of an array that is taken apart into scalars.
MOST_ELEMENTS = 1024


@dataclasses.dataclass(frozen=True)
class Stored:
    """An array that is still as the run found it. Its buffer may be large."""

    buffer: Buffer


@dataclasses.dataclass(frozen=True)
class Update:
    """New values for some elements of a stored array, in place."""

    buffer: Buffer
    # In bytes, from a start that is a scalar, or is 0 if that is None.
    offsets: Array
    start: int | None
    values: Array


Value = Array | Stored | Update


def in_memory_order(array: Array, major_to_minor: tuple[int, ...]) -> Array:
    return array.transpose(major_to_minor)


def from_memory_order(
    flat: Array, shape: tuple[int, ...], major_to_minor: tuple[int, ...]
) -> Array:
    return flat.reshape([shape[axis] for axis in major_to_minor]).transpose(
        np.argsort(major_to_minor)
    )


def offsets_of(buffer: Buffer, shape: tuple[int, ...]) -> Array:
    """In bytes, of the elements of a block of that shape at the buffer's start."""
    offsets = np.zeros(shape, int)
    for index, stride in zip(np.indices(shape, sparse=True), buffer.strides, strict=True):
        offsets = offsets + index * stride * buffer.width
    return offsets


@dataclasses.dataclass
class Memory:
    scalars: Scalars = dataclasses.field(default_factory=Scalars)
    # Those that loads and stores refer to, by their numbers.
    buffers: dict[Buffer, int] = dataclasses.field(default_factory=dict)
    # What was there before the run, and that its steps read.
    inputs: list[Buffer] = dataclasses.field(default_factory=list)
    # The arrays that it has written and not overwritten, in the order of their memory.
    written: dict[Buffer, Array] = dataclasses.field(default_factory=dict)
    updates: list[Update] = dataclasses.field(default_factory=list)

    def copy(self) -> "Memory":
        """To go back to. Scalars that nothing uses do no harm, so the two share those."""
        return Memory(self.scalars, self.buffers, [*self.inputs], {**self.written}, [*self.updates])

    def number_of(self, buffer: Buffer) -> int:
        return self.buffers.setdefault(
            Buffer(buffer.storage, buffer.offset, buffer.size), len(self.buffers)
        )

    def read(self, buffer: Buffer) -> Array | Stored:
        if buffer.dtype not in OPCODES or any(u.buffer.overlaps(buffer) for u in self.updates):
            raise UnsuitableError
        for earlier, values in self.written.items():
            if earlier.overlaps(buffer):
                if not earlier.starts_at(buffer) or (earlier.size, earlier.dtype) != (
                    buffer.size,
                    buffer.dtype,
                ):
                    raise UnsuitableError
                return from_memory_order(values, buffer.shape, buffer.major_to_minor)
        if buffer not in self.inputs:
            self.inputs.append(buffer)
        return Stored(buffer)

    def write(self, buffer: Buffer, value: Value) -> None:
        if buffer.dtype not in OPCODES or any(u.buffer.overlaps(buffer) for u in self.updates):
            raise UnsuitableError
        if isinstance(value, Update):
            if not value.buffer.starts_at(buffer) or value.buffer.size != buffer.size:
                raise UnsuitableError
            self.updates.append(value)
            return
        values = in_memory_order(self.elements(value), buffer.major_to_minor)
        # XLA reuses the memory of an array only once nothing needs any of it.
        self.written = {b: each for b, each in self.written.items() if not b.overlaps(buffer)}
        if buffer.size:
            self.written[buffer] = values

    def elements(self, value: Value) -> Array:
        if isinstance(value, np.ndarray):
            return value
        if isinstance(value, Update) or math.prod(value.buffer.shape) > MOST_ELEMENTS:
            raise UnsuitableError
        return self.load(value.buffer, offsets_of(value.buffer, value.buffer.shape))

    def load(self, buffer: Buffer, offsets: Array, start: int | None = None) -> Array:
        """`start` is a scalar that is added to all the offsets."""
        if start is None and (content := buffer.content) is not None:
            values = np.frombuffer(content, to_numpy(buffer.dtype))[offsets // buffer.width]
            return self.scalars.constants(np.asarray(values), buffer.dtype)
        operands, number = () if start is None else (start,), self.number_of(buffer)
        loads = [
            self.scalars.add(Scalar("load", buffer.dtype, operands, Place(number, offset)))
            for offset in offsets.ravel().tolist()
        ]
        return np.array(loads, int).reshape(offsets.shape)
