"""Places every buffer in the caller's memory, the scratch memory or the constant pool."""

import dataclasses
import hashlib

from jax_to_ir.native.plan.buffers import Allocation, Buffer, Constant, Region, Workspace
from jax_to_ir.native.plan.plan import EntryPoint, Plan, PortCopy, map_buffers
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.shared_constants import ALIGNMENT

_SCRATCH, _CONSTANTS = Region("scratch"), Region("constants")


def assign_buffers(plan: Plan) -> Plan:
    pool = _ConstantPool()
    entry_points = tuple(_Placement(entry, pool).apply() for entry in plan.entry_points)
    return dataclasses.replace(plan, entry_points=entry_points, constants=b"".join(pool.parts))


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT


class _ConstantPool:
    """Holds only the constants that a step still reads, and equal ones once."""

    def __init__(self) -> None:
        self.parts: list[bytes | memoryview] = []
        self._size = 0
        self._offsets: dict[Constant, int] = {}
        self._offsets_by_digest: dict[bytes, int] = {}

    def offset_of(self, constant: Constant) -> int:
        if constant not in self._offsets:
            data, digest = constant.data, hashlib.sha256(constant.data).digest()
            if digest not in self._offsets_by_digest:
                self._offsets_by_digest[digest] = self._size
                self.parts += [data, bytes(-len(data) % ALIGNMENT)]
                self._size += _aligned(len(data))
            self._offsets[constant] = self._offsets_by_digest[digest]
        return self._offsets[constant]


class _Placement:
    """Of one entry point. Its scratch holds XLA's allocations, and then one step's workspace."""

    def __init__(self, entry: EntryPoint, pool: _ConstantPool) -> None:
        self._entry, self._pool = entry, pool
        self._places: dict[Allocation, tuple[Region, int]] = {}
        self._workspace_offset = self._workspace_bytes = 0

        for index, (port, result) in enumerate(zip(entry.outputs, entry.results, strict=True)):
            allocation = result.storage
            if isinstance(allocation, Allocation) and _can_be_the_output(allocation, port):
                self._places.setdefault(allocation, (Region("output", index), 0))
        for allocation in entry.allocations:
            if self._is_read_in_place(allocation):
                self._places[allocation] = Region("input", allocation.parameter), 0
            elif allocation not in self._places:
                self._places[allocation] = _SCRATCH, self._workspace_offset
                self._workspace_offset += _aligned(allocation.size)

    def apply(self) -> EntryPoint:
        input_copies, output_copies = self._input_copies(), self._output_copies()
        steps = map_buffers(self._entry.steps, self._place)
        return dataclasses.replace(
            self._entry,
            steps=steps,
            results=map_buffers(self._entry.results, self._place),
            scratch_bytes=self._workspace_offset + _aligned(self._workspace_bytes),
            input_copies=tuple(copy for copy in input_copies if copy.port.size),
            output_copies=tuple(copy for copy in output_copies if copy.port.size),
        )

    def _is_read_in_place(self, allocation: Allocation) -> bool:
        if allocation.parameter is None:
            return False
        port = self._entry.inputs[allocation.parameter]
        is_written = allocation.holds_a_result or port.shares_with is not None
        return not is_written and port.bits >= 8

    def _input_copies(self) -> list[PortCopy]:
        copies = []
        for allocation in self._entry.allocations:
            if allocation.parameter is not None and not self._is_read_in_place(allocation):
                port = self._entry.inputs[allocation.parameter]
                source = Buffer(Region("input", allocation.parameter), 0, port.size)
                copies.append(PortCopy(port, source, self._place(Buffer(allocation, 0, port.size))))
        return copies

    def _output_copies(self) -> list[PortCopy]:
        results = zip(self._entry.outputs, self._entry.results, strict=True)
        copies = [
            PortCopy(port, self._place(result), Buffer(Region("output", index), 0, port.size))
            for index, (port, result) in enumerate(results)
        ]
        return [copy for copy in copies if not copy.source.starts_at(copy.result)]

    def _place(self, buffer: Buffer) -> Buffer:
        match storage := buffer.storage:
            case Allocation():
                region, start = self._places[storage]
            case Constant():
                region, start = _CONSTANTS, self._pool.offset_of(storage)
            case Workspace():
                region, start = _SCRATCH, self._workspace_offset
                self._workspace_bytes = max(self._workspace_bytes, buffer.offset + buffer.size)
            case Region():
                return buffer
        return dataclasses.replace(buffer, storage=region, offset=start + buffer.offset)


def _can_be_the_output(allocation: Allocation, port: Port) -> bool:
    """The caller has a byte for each element, and XLA packs those that are narrower."""
    return allocation.holds_a_result and port.bits >= 8 and allocation.size == port.size
