"""Reads XLA's buffer assignment."""

import numpy as np

from jax_to_ir.native.plan.buffers import Allocation, Buffer, Constant
from jax_to_ir.native.plan.compiled import Compilation, Json


class BufferAssignment:
    def __init__(self, compiled: Compilation) -> None:
        self._compiled = compiled
        assignment = compiled.description["buffers"]
        self._definitions = {b["id"]: b["defined_at"] for b in assignment["logical_buffers"]}
        # A kernel keeps its thread-local allocations on the stack.
        self._shared = [a for a in assignment["buffer_allocations"] if not a["is_thread_local"]]
        self._storage = {a["index"]: self._read_storage(a) for a in self._shared}

    @property
    def allocations(self) -> tuple[Allocation, ...]:
        return tuple(s for s in self._storage.values() if isinstance(s, Allocation))

    @property
    def results(self) -> tuple[Buffer, ...]:
        """The buffer of each of the program's outputs."""
        slices = {}
        for allocation in self._shared:
            for part in allocation["assigned"]:
                place = self._definitions[part["logical_buffer_id"]]
                slices[place["instruction_id"], *place["shape_index"]] = allocation["index"], part
        found = (slices[number, *index] for number, index in self._compiled.description["results"])
        return tuple(Buffer(self._storage[i], part["offset"], part["size"]) for i, part in found)

    def bytes_at(self, buffer_slice: Json) -> Buffer:
        storage = self._storage[buffer_slice["buffer_allocation_index"]]
        return Buffer(storage, buffer_slice["offset"], buffer_slice["size"])

    def array_at(self, shaped_slice: Json) -> Buffer:
        shape, place = shaped_slice["shape"], self.bytes_at(shaped_slice["slice"])
        return Buffer(
            place.storage,
            place.offset,
            place.size,
            shape["element_type"].lower(),
            tuple(shape["dimensions"]),
            tuple(reversed(shape.get("layout", {}).get("minor_to_major", []))),
        )

    def arrays_at(self, shaped_slices: list[Json]) -> tuple[Buffer, ...]:
        return tuple(map(self.array_at, shaped_slices))

    def _read_storage(self, allocation: Json) -> Allocation | Constant:
        if not allocation["is_constant"]:
            is_input = allocation["is_entry_computation_parameter"]
            parameter = allocation["parameter_number"] if is_input else None
            index, size = allocation["index"], allocation["size"]
            return Allocation(index, size, parameter, allocation["maybe_live_out"])
        places = self._compiled.description["constants"]
        definitions = (self._definitions[a["logical_buffer_id"]] for a in allocation["assigned"])
        numbers = (str(definition["instruction_id"]) for definition in definitions)
        start, size, bits = next(places[number] for number in numbers if number in places)
        return Constant(_packed(self._compiled.literals[start : start + size], bits))


def _packed(data: memoryview, bits: int) -> bytes | memoryview:
    """A literal has a byte for each element, but a buffer packs those that are narrower."""
    if not 0 < bits < 8:
        return data
    each = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], 1, bits, bitorder="little")
    return np.packbits(each, bitorder="little").tobytes()
