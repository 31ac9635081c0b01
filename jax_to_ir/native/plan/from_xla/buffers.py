"""Reads XLA's buffer assignment."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jax_to_ir.native.graph.operations import Array, Operation, Type
from jax_to_ir.native.graph.sizes import least
from jax_to_ir.native.plan.buffers import Allocation, Buffer, Constant
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.xla.hlo import read_type
from jax_to_ir.signature.dtypes import bits_of

# An operation, and the path to an array among the tuples of its result.
_Place = tuple[Operation, tuple[int, ...]]


class BufferAssignment:
    def __init__(self, compiled: Compilation) -> None:
        self._compiled, self.symbolic_bytes = compiled, compiled.symbolic_bytes
        assignment = compiled.result.buffer_assignment
        self._definitions: dict[int, _Place] = {
            each.id: (
                compiled.operations_by_id[each.defined_at.instruction_id],
                tuple(each.defined_at.shape_index),
            )
            for each in assignment.logical_buffers
        }
        # A kernel keeps its thread-local allocations on the stack.
        shared = [each for each in assignment.buffer_allocations if not each.is_thread_local]
        self._storage = {each.index: self._read_storage(each) for each in shared}
        self._buffers = {
            self._definitions[part.logical_buffer_id]: Buffer(
                self._storage[allocation.index], part.offset, part.size
            )
            for allocation in shared
            for part in allocation.assigned
        }
        # XLA also keeps other arrays in the memory of a result. The caller's is too small for them
        # if the size is symbolic, so they move to a second allocation.
        self._true_bytes = {
            result.storage: self.symbolic_bytes[of_type.shape]
            for result, of_type in zip(self.results, self._result_types, strict=True)
            if of_type.shape in self.symbolic_bytes
        }
        self._moved_bytes: dict[Allocation, int] = {}
        for (operation, path), buffer in self._buffers.items():
            of_type = functools.reduce(lambda each, i: each.elements[i], path, operation.type)
            if isinstance(own := buffer.storage, Allocation) and not self._fits(
                buffer, of_type.shape
            ):
                self._moved_bytes[own] = max(
                    self._moved_bytes.get(own, 0), buffer.offset + buffer.size
                )

    @property
    def allocations(self) -> tuple[Allocation, ...]:
        own = (each for each in self._storage.values() if isinstance(each, Allocation))
        return *own, *map(self._second, self._moved_bytes)

    @property
    def _result_types(self) -> tuple[Type, ...]:
        root = self._compiled.optimized.entry[-1]
        return root.elements if root.dtype == "tuple" else (root.type,)

    @property
    def results(self) -> tuple[Buffer, ...]:
        """The buffer of each of the function's outputs."""
        root = self._compiled.optimized.entry[-1]
        paths = [(i,) for i in range(len(root.elements))] if root.dtype == "tuple" else [()]
        return tuple(self._find(root, path, ()) for path in paths)

    def bytes_at(self, buffer_slice: Any, shape: tuple[int, ...] = ()) -> Buffer:
        storage = self._storage[buffer_slice.buffer_allocation_index]
        buffer = Buffer(storage, buffer_slice.offset, buffer_slice.size)
        if isinstance(storage, Allocation) and not self._fits(buffer, shape):
            return dataclasses.replace(buffer, storage=self._second(storage))
        return buffer

    def array_at(self, shaped_slice: Any) -> Buffer:
        dtype, shape, major_to_minor, _ = read_type(shaped_slice.shape)
        place = self.bytes_at(shaped_slice.slice, shape)
        if shape in self.symbolic_bytes:
            shape, major_to_minor = (self.symbolic_bytes[shape],), (0,)
        return Buffer(place.storage, place.offset, place.size, dtype, shape, major_to_minor)

    def arrays_at(self, shaped_slices: Any) -> tuple[Buffer, ...]:
        return tuple(map(self.array_at, shaped_slices))

    def _fits(self, buffer: Buffer, shape: tuple[int, ...]) -> bool:
        end = buffer.offset + self.symbolic_bytes.get(shape, buffer.size)
        return least(self._true_bytes.get(buffer.storage, end) - end) >= 0

    def _second(self, first: Allocation) -> Allocation:
        return Allocation(
            len(self._compiled.result.buffer_assignment.buffer_allocations) + first.index,
            self._moved_bytes[first],
        )

    def _find(
        self, value: Operation, path: tuple[int, ...], callers: tuple[Operation, ...]
    ) -> Buffer:
        """Only the operation that defines an array has a buffer. The others hand it on."""
        if (value, path) in self._buffers:
            return self._buffers[value, path]
        match value.opcode:
            case "tuple":
                return self._find(value.operands[path[0]], path[1:], callers)
            case "get-tuple-element":
                return self._find(value.operands[0], (value.tuple_index, *path), callers)
            case "call" | "conditional":
                return self._find(value.computations[0][-1], path, (*callers, value))
            case "parameter":
                *outer, caller = callers
                number = 1 if caller.opcode == "conditional" else value.parameter or 0
                return self._find(caller.operands[number], path, tuple(outer))
        assert value.opcode in ("add-dependency", "bitcast", "opt-barrier", "while"), value.name
        return self._find(value.operands[0], path, callers)

    def _read_storage(self, allocation: Any) -> Allocation | Constant:
        parameter = (
            allocation.parameter_number if allocation.is_entry_computation_parameter else None
        )
        if parameter is not None and parameter in self._compiled.withheld:
            return Constant(_bytes_of(self._compiled.withheld[parameter]))
        if not allocation.is_constant:
            return Allocation(
                allocation.index, allocation.size, parameter, allocation.maybe_live_out
            )
        defined = (self._definitions[part.logical_buffer_id][0] for part in allocation.assigned)
        constant = next(each for each in defined if each.value is not None)
        assert constant.value is not None
        data = _bytes_of(constant.value.transpose(constant.major_to_minor))
        return Constant(
            data if len(data) == allocation.size else _packed(data, bits_of(constant.dtype))
        )


def _bytes_of(value: Array) -> memoryview:
    return np.ravel(value).view(np.uint8).data


def _packed(data: memoryview, bits: int) -> bytes:
    """A literal has a byte for each element, but a buffer packs those that are narrower."""
    each = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], 1, bits, bitorder="little")
    return np.packbits(each, bitorder="little").tobytes()
