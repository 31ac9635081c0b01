"""Makes the methods of a class read its loaded weights where XLA had them read inputs."""

import dataclasses

from jax_to_ir.native.plan.buffers import Buffer, Storage
from jax_to_ir.native.plan.plan import EntryPoint, Plan, map_buffers


def bind_weights(plan: Plan) -> Plan:
    return dataclasses.replace(plan, entry_points=tuple(map(_bind, plan.entry_points)))


def _bind(entry: EntryPoint) -> EntryPoint:
    """A weight that a method writes to keeps its allocation, and is copied there in each call."""
    weights: dict[Storage, Storage] = {
        allocation: weight.storage
        for allocation, weight in entry.allocated_weights()
        if entry.reads_in_place(allocation)
    }
    if not weights:
        return entry

    def bind(buffer: Buffer) -> Buffer:
        return dataclasses.replace(buffer, storage=weights.get(buffer.storage, buffer.storage))

    allocations = tuple(each for each in entry.allocations if each not in weights)
    return dataclasses.replace(entry, steps=map_buffers(entry.steps, bind), allocations=allocations)
