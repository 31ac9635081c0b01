"""Moves the steps that read only loaded weights to the preparation, which runs them once.

These are the transposes and conversions that XLA would fold if the weights were constants."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterator, Sequence

from jax_to_ir.native.graph import readers
from jax_to_ir.native.plan.buffers import Buffer, Prepared
from jax_to_ir.native.plan.plan import (
    EntryPoint,
    Plan,
    buffers_of,
    is_control_flow,
    map_buffers,
    walk,
)
from jax_to_ir.native.plan.steps import Attention, Copy, Gemm, Kernel, Loops, Step
from jax_to_ir.native.settings import Options

# How much larger than its operands a result may be. That of int8 to f32 is.
_MOST_GROWTH = 4


def hoist_weight_steps(plan: Plan) -> Plan:
    # By what they compute, so that methods share the results.
    hoisted: dict[object, Kernel | Copy] = {}
    entry_points = tuple(_hoist(e, hoisted) if e.weights else e for e in plan.entry_points)
    return dataclasses.replace(plan, entry_points=entry_points).with_preparation(hoisted.values())


def _hoist(entry: EntryPoint, hoisted: dict[object, Kernel | Copy]) -> EntryPoint:
    """XLA's buffers cannot tell which steps read a value, since it reuses their memory."""
    assert entry.graph
    counts = collections.Counter(step.origin.operation for step, _ in walk(entry.steps))
    # Only an operation that has one step reads its operands just as that step does.
    steps = {
        step.origin.operation: step
        for step, _ in walk(entry.steps)
        if counts[step.origin.operation] == 1 and not is_control_flow(step)
    }
    moved = set()
    for operation in list(steps):
        step = steps[operation]
        if not isinstance(step, Kernel | Copy) or not _is_worth_hoisting(step):
            continue
        result, found = _result(step), readers.of(entry.graph, operation)
        if not found or not all(
            r in steps and _can_read_elsewhere(steps[r], result) for r in found
        ):
            continue
        place = dataclasses.replace(result, storage=Prepared(result.size), offset=0)
        shared = _result(hoisted.setdefault(_what_it_computes(step), _writing_to(step, place)))
        for reader in found:
            steps[reader] = _reading_from(steps[reader], result, shared)
        moved.add(operation)

    def remaining(sequence: Sequence[Step]) -> Iterator[Step]:
        kept = (step for step in sequence if step.origin.operation not in moved)
        return (steps.get(step.origin.operation, step) for step in kept)

    return Plan(Options(), (entry,)).map_sequences(remaining).entry_points[0]


def _operands(step: Step) -> tuple[Buffer, ...]:
    match step:
        case Kernel() | Loops():
            return step.arguments
        case Copy():
            return (step.source,)
        case Attention() | Gemm():
            return tuple(buffer for buffer in buffers_of(step) if buffer is not step.result)
    return ()


def _results(step: Step) -> tuple[Buffer, ...]:
    if isinstance(step, Kernel | Loops):
        return step.results
    return (step.result,) if isinstance(step, Attention | Copy | Gemm) else ()


def _result(step: Kernel | Copy) -> Buffer:
    (result,) = _results(step)
    return result


def _is_worth_hoisting(step: Kernel | Copy) -> bool:
    operands, results, operation = _operands(step), _results(step), step.origin.operation
    return (
        operation.opcode in ("concatenate", "copy", "fusion")
        and len(results) == 1
        and any(operand.is_loaded for operand in operands)
        and all(operand.is_invariant for operand in operands)
        and 0 < results[0].size <= _MOST_GROWTH * sum(operand.size for operand in operands)
    )


def _can_read_elsewhere(reader: Step, value: Buffer) -> bool:
    """A kernel that works in place has one pointer for its operand and its result."""
    reads_it = any(value.covers(operand) for operand in _operands(reader))
    return reads_it and not any(result.overlaps(value) for result in _results(reader))


def _what_it_computes(step: Kernel | Copy) -> object:
    def identity(operand: Buffer) -> object:
        content = operand.content
        storage = operand.storage if content is None else hashlib.sha256(content).digest()
        return storage, operand.offset, operand.shape, operand.major_to_minor

    operation = step.origin.operation
    return operation.fingerprint or operation, *map(identity, _operands(step))


def _writing_to(step: Kernel | Copy, result: Buffer) -> Kernel | Copy:
    if isinstance(step, Kernel):
        return dataclasses.replace(step, results=(result,))
    return dataclasses.replace(step, result=result)


def _reading_from(reader: Step, old: Buffer, new: Buffer) -> Step:
    def moved(operand: Buffer) -> Buffer:
        if not old.covers(operand):
            return operand
        offset = new.offset + operand.offset - old.offset
        return dataclasses.replace(operand, storage=new.storage, offset=offset)

    match reader:
        case Kernel():
            return dataclasses.replace(reader, arguments=tuple(map(moved, reader.arguments)))
        case Loops():
            return map_buffers(reader, moved)
        case Copy():
            return dataclasses.replace(reader, source=moved(reader.source))
    assert isinstance(reader, Attention | Gemm)
    return dataclasses.replace(map_buffers(reader, moved), result=reader.result)
