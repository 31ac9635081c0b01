"""Places every buffer in the caller's memory, the scratch memory, the constants or the weights."""

import collections
import dataclasses
from collections.abc import Iterator

from jax_to_ir.native.plan.buffers import (
    Allocation,
    Buffer,
    Constant,
    Prepared,
    Region,
    Storage,
    Weight,
    Workspace,
    aligned,
)
from jax_to_ir.native.plan.plan import EntryPoint, Plan, PortCopy, Stage, buffers_of, map_buffers
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.native.shared_constants import ALIGNMENT

_SCRATCH, _CONSTANTS, _WEIGHTS = Region("scratch"), Region("constants"), Region("weights")


def assign_buffers(plan: Plan) -> Plan:
    pool, weights = _ConstantPool(), _WeightPool((plan.preparation or EntryPoint()).inputs)
    entry_points = tuple(_Placement(entry, pool, weights).apply() for entry in plan.entry_points)
    preparation = plan.preparation and _place_preparation(plan.preparation, pool, weights)
    return dataclasses.replace(
        plan,
        entry_points=entry_points,
        constants=b"".join(pool.parts),
        preparation=preparation,
        weights_bytes=weights.size,
    )


class _ConstantPool:
    """Holds only the constants that a step still reads, and equal ones once."""

    def __init__(self) -> None:
        self.parts: list[bytes | memoryview] = []
        self._size = 0
        self._offsets: dict[bytes, int] = {}

    def offset_of(self, constant: Constant) -> int:
        if constant.digest not in self._offsets:
            self._offsets[constant.digest] = self._size
            self.parts += [constant.data, bytes(-len(constant.data) % ALIGNMENT)]
            self._size += aligned(len(constant.data))
        return self._offsets[constant.digest]


class _WeightPool:
    """Holds only the forms of the loaded weights that an entry point reads."""

    def __init__(self, ports: tuple[Port, ...]) -> None:
        self._ports = ports
        self.size = 0
        self.offsets: dict[Weight | Prepared, int] = {}

    def offset_of(self, storage: Weight | Prepared) -> int:
        if storage not in self.offsets:
            self.offsets[storage] = self.size
            size = self._ports[storage.index].size if isinstance(storage, Weight) else storage.size
            self.size += aligned(size)
        return self.offsets[storage]


def _place_preparation(
    preparation: EntryPoint, pool: _ConstantPool, weights: _WeightPool
) -> EntryPoint:
    """The stages take turns in the scratch memory."""
    stages, scratch_bytes = [], 0
    for inputs, steps in _in_stages(preparation):
        placed = _place_stage(steps, pool, weights)
        copies = (
            PortCopy(
                port, Buffer(Region("input", i), 0, port.size), Buffer(_WEIGHTS, at, port.size)
            )
            for i, port in ((i, preparation.inputs[i]) for i in inputs)
            if port.size and (at := weights.offsets.get(Weight(i))) is not None
        )
        stages.append(Stage(inputs, placed.steps, tuple(copies)))
        scratch_bytes = max(scratch_bytes, placed.scratch_bytes)
    steps = tuple(step for stage in stages for step in stage.steps)
    return dataclasses.replace(
        preparation, steps=steps, stages=tuple(stages), scratch_bytes=scratch_bytes
    )


def _in_stages(preparation: EntryPoint) -> Iterator[tuple[tuple[int, ...], tuple[Step, ...]]]:
    """The smallest groups of inputs and steps that share nothing with the others."""
    groups: dict[Storage, set[Storage]] = {
        Weight(index): {Weight(index)} for index in range(len(preparation.inputs))
    }
    touched = [[b.storage for b in buffers_of(step) if b.is_loaded] for step in preparation.steps]
    for storages in touched:
        merged = set[Storage]().union(*(groups.get(each, {each}) for each in storages))
        groups |= dict.fromkeys(merged, merged)
    steps = collections.defaultdict(list)
    for step, storages in zip(preparation.steps, touched, strict=True):
        steps[id(groups[storages[0]])].append(step)
    for key, group in {id(group): group for group in groups.values()}.items():
        inputs = sorted(each.index for each in group if isinstance(each, Weight))
        yield tuple(inputs), tuple(steps[key])


def _place_stage(steps: tuple[Step, ...], pool: _ConstantPool, weights: _WeightPool) -> EntryPoint:
    """It reads the weights as its inputs. What only its own later steps read is scratch."""
    temporaries: dict[Prepared, Allocation] = {}

    def place(buffer: Buffer) -> Buffer:
        match storage := buffer.storage:
            case Weight():
                return dataclasses.replace(buffer, storage=Region("input", storage.index))
            case Prepared() if storage not in weights.offsets:
                temporary = temporaries.setdefault(
                    storage, Allocation(len(temporaries), storage.size)
                )
                return dataclasses.replace(buffer, storage=temporary)
        return buffer

    steps = map_buffers(steps, place)
    entry = EntryPoint(steps=steps, allocations=tuple(temporaries.values()))
    return _Placement(entry, pool, weights).apply()


class _Placement:
    """Of one entry point. Its scratch holds XLA's allocations, and then one step's workspace."""

    def __init__(self, entry: EntryPoint, pool: _ConstantPool, weights: _WeightPool) -> None:
        self._entry, self._pool, self._weights = entry, pool, weights
        self._places: dict[Allocation, tuple[Region, int]] = {}
        self._workspace_offset = self._workspace_bytes = 0

        for index, (port, result) in enumerate(zip(entry.outputs, entry.results, strict=True)):
            allocation = result.storage
            if isinstance(allocation, Allocation) and _can_be_the_output(allocation, port):
                self._places.setdefault(allocation, (Region("output", index), 0))
        for allocation in entry.allocations:
            if entry.reads_in_place(allocation):
                self._places[allocation] = Region("input", allocation.parameter), 0
            elif allocation not in self._places:
                self._places[allocation] = _SCRATCH, self._workspace_offset
                self._workspace_offset += aligned(allocation.size)

    def apply(self) -> EntryPoint:
        input_copies, output_copies = self._input_copies(), self._output_copies()
        steps = map_buffers(self._entry.steps, self._place)
        return dataclasses.replace(
            self._entry,
            steps=steps,
            results=map_buffers(self._entry.results, self._place),
            scratch_bytes=self._workspace_offset + aligned(self._workspace_bytes),
            input_copies=tuple(copy for copy in input_copies if copy.port.size),
            output_copies=tuple(copy for copy in output_copies if copy.port.size),
        )

    def _input_copies(self) -> list[PortCopy]:
        copies = []
        for allocation in self._entry.allocations:
            if allocation.parameter is not None and not self._entry.reads_in_place(allocation):
                port = self._entry.inputs[allocation.parameter]
                source = Buffer(Region("input", allocation.parameter), 0, port.size)
                source = self._place(self._entry.weights.get(allocation.parameter, source))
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
            case Weight() | Prepared():
                region, start = _WEIGHTS, self._weights.offset_of(storage)
            case Workspace():
                region, start = _SCRATCH, self._workspace_offset
                self._workspace_bytes = max(self._workspace_bytes, buffer.offset + buffer.size)
            case _:
                return buffer
        return dataclasses.replace(buffer, storage=region, offset=start + buffer.offset)


def _can_be_the_output(allocation: Allocation, port: Port) -> bool:
    """The caller has a byte for each element, and XLA packs those that are narrower."""
    return allocation.holds_a_result and port.bits >= 8 and allocation.size == port.size
