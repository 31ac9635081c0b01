"""Places each of XLA's allocations in the caller's buffers, the constants or the scratch."""

import dataclasses
import hashlib
import math
from collections.abc import Callable, Sequence

import numpy as np

from jax_to_ir.native.compilation import Json
from jax_to_ir.native.plan import ports
from jax_to_ir.native.plan.ports import Port


@dataclasses.dataclass(frozen=True)
class Buffer:
    """An operand or result of a step."""

    _locate: Callable[[], str]
    # XLA's allocation, and the offset in it.
    place: tuple[int, int]
    size: int
    dtype: str  # In XLA's capitals.
    shape: tuple[int, ...]
    major_to_minor: tuple[int, ...]
    # A constant's bytes.
    content: bytes | memoryview | None

    @property
    def address(self) -> str:
        """A C++ expression of type char*. A constant takes up room only once this is asked."""
        return self._locate()

    @property
    def width(self) -> int:
        return ports.bits_of(self.dtype) // 8

    @property
    def strides(self) -> list[int]:
        strides, stride = [0] * len(self.shape), 1
        for axis in reversed(self.major_to_minor):
            strides[axis], stride = stride, stride * self.shape[axis]
        return strides

    def overlaps(self, other: "Buffer") -> bool:
        (allocation, start), (other_allocation, other_start) = self.place, other.place
        return allocation == other_allocation and -self.size < start - other_start < other.size

    def span(self, axes: Sequence[int]) -> tuple[int, int] | None:
        """The size and stride of `axes` as one, if they follow each other in memory."""
        longer = [axis for axis in axes if self.shape[axis] != 1]
        strides = self.strides
        for outer, inner in zip(longer, longer[1:], strict=False):
            if strides[outer] != strides[inner] * self.shape[inner]:
                return None
        return math.prod(self.shape[axis] for axis in axes), strides[longer[-1]] if longer else 1


class Memory:
    def __init__(
        self, plan: Json, literals: memoryview, inputs: list[Port], outputs: list[Port]
    ) -> None:
        self.constants = bytearray()
        self.scratch_bytes = 0
        # Statements that move the inputs into place, and the outputs out of it.
        self.prologue: list[str] = []
        self.epilogue: list[str] = []
        self._literals: dict[int, bytes | memoryview] = {}
        self._offsets_by_content: dict[bytes, int] = {}
        self._places: dict[int, tuple[str, int]] = {}

        buffers = plan["buffers"]
        allocations = {a["index"]: a for a in buffers["buffer_allocations"]}
        results = _result_slices(plan)
        for index, (port, result) in enumerate(zip(outputs, results, strict=True)):
            allocation = allocations[result["buffer_allocation_index"]]
            is_own = allocation["maybe_live_out"] and not allocation["is_constant"]
            if is_own and port.bits >= 8 and allocation["size"] == port.size:
                self._places.setdefault(allocation["index"], (f"output{index}", 0))

        origins = {b["id"]: b["defined_at"] for b in buffers["logical_buffers"]}
        for index, allocation in allocations.items():
            if allocation["is_constant"]:
                ids = [
                    origins[a["logical_buffer_id"]]["instruction_id"]
                    for a in allocation["assigned"]
                ]
                start, size, bits = next(filter(None, map(plan["constants"].get, map(str, ids))))
                self._literals[index] = _packed(literals[start : start + size], bits)
            elif allocation["is_entry_computation_parameter"]:
                self._place_input(allocation, inputs[allocation["parameter_number"]])
            elif not allocation["is_thread_local"] and index not in self._places:
                self._places[index] = self._add_scratch(allocation["size"])

        self._work_offset = self.scratch_bytes
        for index, (port, result) in enumerate(zip(outputs, results, strict=True)):
            source, target = self.address(result), f"output{index}"
            if port.size and port.bits < 8:
                self.epilogue.append(f"Unpack({target}, {source}, {port.count}, {port.bits});")
            elif port.size and source != target:
                self.epilogue.append(f"memcpy({target}, {source}, {port.size});")

    def address(self, buffer_slice: Json) -> str:
        index = buffer_slice["buffer_allocation_index"]
        if index not in self._places:
            self._places[index] = self._add_constant(self._literals[index])
        base, offset = self._places[index]
        return _expression((base, offset + buffer_slice["offset"]))

    def buffer(self, shaped: Json) -> Buffer:
        shape, buffer_slice = shaped["shape"], shaped["slice"]
        literal = self._literals.get(buffer_slice["buffer_allocation_index"])
        return Buffer(
            lambda: self.address(buffer_slice),
            (buffer_slice["buffer_allocation_index"], buffer_slice["offset"]),
            buffer_slice["size"],
            shape["element_type"],
            tuple(shape["dimensions"]),
            tuple(reversed(shape.get("layout", {}).get("minor_to_major", []))),
            literal and literal[buffer_slice["offset"] :][: buffer_slice["size"]],
        )

    def constant(self, data: bytes) -> str:
        return _expression(self._add_constant(data))

    def work(self, size: int, offset: int = 0) -> str:
        """Scratch memory for the length of one step."""
        self.scratch_bytes = max(self.scratch_bytes, self._work_offset + size + -size % 64)
        return _expression(("scratch", self._work_offset + offset))

    def _place_input(self, allocation: Json, port: Port) -> None:
        index, source = allocation["index"], f"input{allocation['parameter_number']}"
        is_written = allocation["maybe_live_out"] or port.shares_with is not None
        if not is_written and port.bits >= 8:
            self._places[index] = (source, 0)
            return
        if index not in self._places:
            self._places[index] = self._add_scratch(allocation["size"])
        target = _expression(self._places[index])
        if port.size and port.bits < 8:
            self.prologue.append(f"Pack({target}, {source}, {port.count}, {port.bits});")
        elif port.size:
            self.prologue.append(
                f"if ({target} != {source}) memcpy({target}, {source}, {port.size});"
            )

    def _add_scratch(self, size: int) -> tuple[str, int]:
        offset, self.scratch_bytes = self.scratch_bytes, self.scratch_bytes + size + -size % 64
        return "scratch", offset

    def _add_constant(self, data: bytes | memoryview) -> tuple[str, int]:
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets_by_content:
            self._offsets_by_content[digest] = len(self.constants)
            self.constants += data
            self.constants += bytes(-len(data) % 64)
        return "constants", self._offsets_by_content[digest]


def _expression(place: tuple[str, int]) -> str:
    return f"{place[0]} + {place[1]}" if place[1] else place[0]


def _result_slices(plan: Json) -> list[Json]:
    buffers = plan["buffers"]
    slices = {
        part["logical_buffer_id"]: {"buffer_allocation_index": allocation["index"], **part}
        for allocation in buffers["buffer_allocations"]
        for part in allocation["assigned"]
    }
    defined = {
        (b["defined_at"]["instruction_id"], *b["defined_at"]["shape_index"]): b["id"]
        for b in buffers["logical_buffers"]
    }
    return [slices[defined[instruction, *index]] for instruction, index in plan["results"]]


def _packed(data: memoryview, bits: int) -> bytes | memoryview:
    """A literal has a byte for each element, but a buffer packs those that are narrower."""
    if not 0 < bits < 8:
        return data
    each = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], 1, bits, bitorder="little")
    return np.packbits(each, bitorder="little").tobytes()
