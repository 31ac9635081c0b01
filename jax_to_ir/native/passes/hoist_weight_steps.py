"""Moves the steps that read only loaded weights to the preparation, which runs them once.

These are the transposes and conversions that XLA would fold if the weights were constants."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterator

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan.buffers import Buffer, Prepared
from jax_to_ir.native.plan.plan import EntryPoint, Plan, buffers_of, map_buffers
from jax_to_ir.native.plan.steps import Copy, Gemm, Kernel, Step

# How much larger than its operands a result may be. That of int8 to f32 is.
_MOST_GROWTH = 4


def hoist_weight_steps(plan: Plan) -> Plan:
    # By what they compute, so that methods share the results.
    hoisted: dict[object, Kernel | Copy] = {}
    entry_points = tuple(_hoist(e, hoisted) if e.weights else e for e in plan.entry_points)
    return dataclasses.replace(plan, entry_points=entry_points).with_preparation(hoisted.values())


def _hoist(entry: EntryPoint, hoisted: dict[object, Kernel | Copy]) -> EntryPoint:
    steps, moved = list(entry.steps), set()
    readers = _Readers(entry.steps)
    for position in range(len(steps)):
        step = steps[position]
        if not isinstance(step, Kernel | Copy) or not _is_worth_hoisting(step):
            continue
        result, found = _result(step), readers.of(step.origin.operation)
        if not found or not all(_can_read_elsewhere(steps[reader], result) for reader in found):
            continue
        place = dataclasses.replace(result, storage=Prepared(result.size), offset=0)
        shared = _result(hoisted.setdefault(_what_it_computes(step), _writing_to(step, place)))
        for reader in found:
            steps[reader] = _reading_from(steps[reader], result, shared)
        moved.add(position)
    kept = (step for position, step in enumerate(steps) if position not in moved)
    return dataclasses.replace(entry, steps=tuple(kept))


class _Readers:
    """Finds the steps that read a value. XLA's buffers can't tell, since it reuses their memory."""

    def __init__(self, steps: tuple[Step, ...]) -> None:
        self._steps: dict[Operation, list[int]] = collections.defaultdict(list)
        self._bitcasts: dict[Operation, set[Operation]] = collections.defaultdict(set)
        # Only an operation that has one step reads its operands just as that step does.
        counts = collections.Counter(step.origin.operation for step in steps)
        for position, step in enumerate(steps):
            operation = step.origin.operation
            for operand in operation.operands if counts[operation] == 1 else ():
                self._steps[operand].append(position)
                while operand.opcode == "bitcast":
                    self._bitcasts[operand.operands[0]].add(operand)
                    (operand,) = operand.operands

    def of(self, value: Operation) -> set[int] | None:
        """Their positions, or None if something else uses the value too, such as a loop."""
        views = list(self._views(value))
        positions = [position for view in views for position in self._steps[view]]
        is_complete = len(positions) + len(views) - 1 == sum(view.uses for view in views)
        return set(positions) if is_complete else None

    def _views(self, value: Operation) -> Iterator[Operation]:
        yield value
        for bitcast in self._bitcasts[value]:
            yield from self._views(bitcast)


def _operands(step: Step) -> tuple[Buffer, ...]:
    match step:
        case Kernel():
            return step.arguments
        case Copy():
            return (step.source,)
        case Gemm():
            return tuple(buffer for buffer in buffers_of(step) if buffer is not step.result)
    return ()


def _results(step: Step) -> tuple[Buffer, ...]:
    if isinstance(step, Kernel):
        return step.results
    return (step.result,) if isinstance(step, Copy | Gemm) else ()


def _result(step: Kernel | Copy) -> Buffer:
    (result,) = _results(step)
    return result


def _is_worth_hoisting(step: Kernel | Copy) -> bool:
    operands, results, operation = _operands(step), _results(step), step.origin.operation
    return (
        operation.opcode in ("fusion", "copy")
        and len(results) == 1
        and any(operand.is_loaded for operand in operands)
        and all(operand.is_invariant for operand in operands)
        and 0 < results[0].size <= _MOST_GROWTH * sum(operand.size for operand in operands)
    )


def _can_read_elsewhere(reader: Step, value: Buffer) -> bool:
    """A step that works in place expects to find its operand in its result."""
    reads_it = any(operand.starts_at(value) for operand in _operands(reader))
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
        if not operand.starts_at(old):
            return operand
        return dataclasses.replace(operand, storage=new.storage, offset=new.offset)

    match reader:
        case Kernel():
            return dataclasses.replace(reader, arguments=tuple(map(moved, reader.arguments)))
        case Copy():
            return dataclasses.replace(reader, source=moved(reader.source))
    assert isinstance(reader, Gemm)
    return dataclasses.replace(map_buffers(reader, moved), result=reader.result)
