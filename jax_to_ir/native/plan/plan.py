"""A whole plan, and the ways in which passes visit and rewrite one."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.plan.buffers import Allocation, Buffer
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.plan.steps import Conditional, CountedLoop, Part, Step, WhileLoop
from jax_to_ir.native.settings import Options

S = TypeVar("S", bound=Step)
T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class PortCopy:
    """Moves an input or an output between the caller's memory and where the steps have it."""

    port: Port
    source: Buffer
    result: Buffer


@dataclasses.dataclass(frozen=True)
class Stage:
    """Steps of a preparation, and the inputs that only they read."""

    inputs: tuple[int, ...]
    steps: tuple[Step, ...]
    # For those that the entry points read just as they are stored.
    copies: tuple[PortCopy, ...]


@dataclasses.dataclass(frozen=True)
class EntryPoint:
    """One function of a library."""

    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    steps: tuple[Step, ...] = ()
    # All the memory that XLA's buffers lie in, but for constants, and the buffer of each output.
    allocations: tuple[Allocation, ...] = ()
    results: tuple[Buffer, ...] = ()
    # The inputs that come from the loaded weights and not from the caller, by their numbers.
    weights: Mapping[int, Buffer] = dataclasses.field(default_factory=dict)
    # The values of the symbolic dimensions, which the caller passes before the inputs.
    sizes: Port | None = None
    # What XLA compiled, which has the operations of the steps.
    graph: Graph | None = None

    # Assigning buffers fills in these.
    scratch_bytes: int = 0
    input_copies: tuple[PortCopy, ...] = ()
    output_copies: tuple[PortCopy, ...] = ()
    # Those of a preparation. Loading a file holds the inputs of one at a time.
    stages: tuple[Stage, ...] = ()

    def allocated_weights(self) -> Iterator[tuple[Allocation, Buffer]]:
        """The loaded weights that have an allocation of their own."""
        for allocation in self.allocations:
            if allocation.parameter is not None and allocation.parameter in self.weights:
                yield allocation, self.weights[allocation.parameter]

    def reads_in_place(self, allocation: Allocation) -> bool:
        """Whether it is an input that the steps can read where it is."""
        if allocation.parameter is None:
            return False
        port = self.inputs[allocation.parameter]
        is_written = allocation.holds_a_result or port.shares_with is not None
        return not is_written and port.bits >= 8


@dataclasses.dataclass(frozen=True)
class Plan:
    options: Options
    entry_points: tuple[EntryPoint, ...]
    # The pool that the entry points share, once buffers are assigned.
    constants: bytes = b""
    # For a class of methods. Its inputs are the weights, and it runs once when they are loaded.
    preparation: EntryPoint | None = None
    # The size of what that leaves for the entry points, once buffers are assigned.
    weights_bytes: int = 0

    def steps(self) -> Iterator[Step]:
        """Every step, each loop or conditional before the steps inside it."""
        for entry_point in (*self.entry_points, self.preparation or EntryPoint()):
            yield from (step for step, _ in walk(entry_point.steps))

    def steps_of(self, kind: type[S]) -> list[S]:
        return [step for step in self.steps() if isinstance(step, kind)]

    def map_sequences(self, rewrite: Callable[[Sequence[Step]], Iterable[Step]]) -> "Plan":
        """Rewrites each run of steps that follow one another in an entry point."""

        def sequence(steps: tuple[Step, ...]) -> tuple[Step, ...]:
            return tuple(rewrite([inside(step) for step in steps]))

        def inside(step: Step) -> Step:
            match step:
                case CountedLoop():
                    return dataclasses.replace(step, body=sequence(step.body))
                case WhileLoop():
                    condition, body = sequence(step.condition), sequence(step.body)
                    return dataclasses.replace(step, condition=condition, body=body)
                case Conditional():
                    return dataclasses.replace(step, branches=tuple(map(sequence, step.branches)))
            return step

        rewritten = (dataclasses.replace(e, steps=sequence(e.steps)) for e in self.entry_points)
        return dataclasses.replace(self, entry_points=tuple(rewritten))

    def map_steps(self, kind: type[S], rewrite: Callable[[S], Step]) -> "Plan":
        """Rewrites each step of one kind."""
        return self.map_sequences(
            lambda steps: (rewrite(step) if isinstance(step, kind) else step for step in steps)
        )

    def with_preparation(self, more: Iterable[Step]) -> "Plan":
        """With `more` steps at the end of the preparation."""
        if not self.preparation:
            return self
        steps = (*self.preparation.steps, *more)
        return dataclasses.replace(
            self, preparation=dataclasses.replace(self.preparation, steps=steps)
        )


def is_control_flow(step: Step) -> bool:
    return isinstance(step, CountedLoop | WhileLoop | Conditional)


def walk(steps: Sequence[Step], times: int | None = 1) -> Iterator[tuple[Step, int | None]]:
    """Every step in order, with how often it runs in a call if that is known."""
    for step in steps:
        yield step, times
        match step:
            case CountedLoop():
                yield from walk(step.body, times and times * step.trip_count)
            case WhileLoop():
                yield from walk(step.condition + step.body, None)
            case Conditional():
                for branch in step.branches:
                    yield from walk(branch, None)


def buffers_of(value: object) -> list[Buffer]:
    """Those that steps read or write."""
    found: list[Buffer] = []

    def note(buffer: Buffer) -> Buffer:
        found.append(buffer)
        return buffer

    map_buffers(value, note)
    return found


def map_buffers(value: T, rewrite: Callable[[Buffer], Buffer]) -> T:
    """Rewrites the buffers in steps in the order of their fields, which no step has to list."""

    def visit(part: Any) -> Any:
        if isinstance(part, Buffer):
            new = rewrite(part)
            return dataclasses.replace(new, index=rewrite(part.index)) if part.index else new
        if isinstance(part, tuple):
            return tuple(map(visit, part))
        if isinstance(part, Part):
            return dataclasses.replace(part, **visit(vars(part)))
        if isinstance(part, Mapping):
            return {key: visit(item) for key, item in part.items()}
        return part

    rewritten: T = visit(value)
    return rewritten
