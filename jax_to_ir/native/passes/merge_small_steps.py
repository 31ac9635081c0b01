"""Replaces each run of small steps with straight-line code, where that should be faster."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence

from jax_to_ir.native.passes import liveness
from jax_to_ir.native.passes.liveness import Live
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import EntryPoint, Plan, walk
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.native.settings import Options
from jax_to_ir.native.straight_line import costs, suitability, vectorize
from jax_to_ir.native.straight_line.interpreter import Interpreter
from jax_to_ir.native.straight_line.memory import Memory, in_memory_order, offsets_of
from jax_to_ir.native.straight_line.scalars import UnsuitableError

# A longer run is cut, which keeps the time to compile a program linear in its length.
_MOST_SCALARS, _MOST_STEPS = 120_000, 1024
_LEAST_CALLS = 2


def merge_small_steps(plan: Plan) -> Plan:
    def merged(entry: EntryPoint) -> EntryPoint:
        sequence = _in_sequence(entry.steps, liveness.as_live(entry.results), plan.options)
        return dataclasses.replace(entry, steps=sequence)

    if not suitability.is_enabled(plan.options):
        return plan
    return dataclasses.replace(plan, entry_points=tuple(map(merged, plan.entry_points)))


def _in_sequence(sequence: Sequence[Step], live: Live, options: Options) -> tuple[Step, ...]:
    backwards: list[Step] = []
    for run, state in reversed(list(_runs(sequence))):
        merged = (
            _merged(run, state, live, options) if state and state.calls >= _LEAST_CALLS else None
        )
        if merged:
            backwards.append(merged)
            live = liveness.before(run, live)
        for step in () if merged else reversed(run):
            merge = functools.partial(_in_sequence, options=options)
            is_rare = suitability.is_fallback(step.origin.operation)
            backwards.append(step if is_rare else liveness.map_inside(step, live, merge))
            live = liveness.before([step], live)
    return tuple(reversed(backwards))


def _runs(sequence: Sequence[Step]) -> Iterator[tuple[list[Step], Interpreter | None]]:
    """All the steps in runs, each with what it computes unless straight-line code cannot do it."""
    for is_suitable, group in itertools.groupby(sequence, suitability.suits_step):
        pending = list(group)[::-1]
        if not is_suitable or sum(1 for _ in walk(pending)) < _LEAST_CALLS:
            yield pending[::-1], None
            continue
        run, state = list[Step](), Interpreter()
        while pending:
            is_full = len(state.memory.scalars.all) > _MOST_SCALARS or len(run) >= _MOST_STEPS
            if not is_full and (longer := _after(state, pending[-1])):
                run, state = [*run, pending.pop()], longer
                continue
            yield (run, state) if run else ([pending.pop()], None)
            run, state = [], Interpreter()
        if run:
            yield run, state


def _after(state: Interpreter, step: Step) -> Interpreter | None:
    longer = state.copy()
    try:
        longer.run(step)
    except UnsuitableError:
        return None
    return longer


def _merged(run: list[Step], state: Interpreter, live: Live, options: Options) -> Step | None:
    memory = state.memory
    code, cost = vectorize.cheapest_code(
        memory.scalars,
        list(_outputs(memory, live)),
        state.matrices,
        options.target.vector_bytes,
        may_skip_zeros=options.settings.choice("straight_line") == "sparse",
    )
    lanes = options.target.vector_bytes // 4
    if cost > sum(times * costs.of_step(step, lanes) for step, times in walk(run) if times):
        return None
    first, *others = (
        step.origin for step, _ in walk(run) if not isinstance(step, steps.CountedLoop)
    )
    return steps.StraightLine(
        origin=first,
        fused=tuple(others),
        code=code,
        buffers=tuple(memory.buffers),
        fallback=tuple(run) if code.guards else (),
    )


def _outputs(memory: Memory, live: Live) -> Iterator[vectorize.Output]:
    for buffer, values in memory.written.items():
        if any(buffer.overlaps(each) for each in live):
            offsets = in_memory_order(offsets_of(buffer, buffer.shape), buffer.major_to_minor)
            is_early = not any(buffer.overlaps(each) for each in memory.inputs)
            yield vectorize.Output(memory.number_of(buffer), values, offsets, None, is_early)
    for update in memory.updates:
        values, offsets = (
            in_memory_order(a, update.buffer.major_to_minor)
            for a in (update.values, update.offsets)
        )
        yield vectorize.Output(
            memory.number_of(update.buffer), values, offsets, update.start, False
        )
