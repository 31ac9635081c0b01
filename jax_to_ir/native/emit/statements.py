"""The body of an entry point: its control flow, and a call for each of its other steps."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

from jax_to_ir.errors import UserError
from jax_to_ir.native.emit import checks, ffi_calls, kernel_calls, names
from jax_to_ir.native.emit.parts import Code, Parts, joined
from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.emit.syntax import address, block, braces, call, expression, indented
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.buffers import Buffer, Region
from jax_to_ir.native.plan.plan import EntryPoint, PortCopy, Stage, buffers_of


@dataclasses.dataclass
class Body:
    symbols: Symbols
    parts: Parts
    # Of the steps so far, by their numbers.
    origins: list[steps.Origin] = dataclasses.field(default_factory=list)
    # Whether to record when each step starts, for --trace.
    is_traced: bool = False

    def code(self, entry: EntryPoint) -> Code:
        if entry.stages:
            return self.parts.sequence(
                [self._stage(each) for each in entry.stages if each.copies or each.steps]
            )
        return self.parts.sequence(
            [
                *(_copy(_copy_in, each) for each in entry.input_copies),
                *map(self._step, entry.steps),
                *(_copy(_copy_out, each) for each in entry.output_copies),
            ]
        )

    def _stage(self, stage: Stage) -> Code:
        """It runs only if it is given its inputs."""
        pieces = [
            *(_copy(_copy_weight, each) for each in stage.copies),
            *map(self._step, stage.steps),
        ]
        (inner,) = self.parts.alternatives([self.parts.sequence(pieces)])
        lines = [f"if (inputs[{stage.inputs[0]}]) {{", *indented(inner.lines), "}"]
        return dataclasses.replace(inner, lines=lines)

    def _sequences(self, *sequences: Sequence[steps.Step]) -> Sequence[Code]:
        return self.parts.alternatives(
            [self.parts.sequence([self._step(step) for step in each]) for each in sequences]
        )

    def _step(self, step: steps.Step) -> Code:
        own: Sequence[Buffer] = ()
        inner: Sequence[Code] = ()
        match step:
            case steps.CountedLoop():
                inner = self._sequences(step.body)
                start = f"for (int64_t step = 0; step < {step.trip_count}; ++step) {{"
                lines = [start, *indented(inner[0].lines), "}"]
            case steps.WhileLoop():
                own, inner = [step.predicate], self._sequences(step.condition, step.body)
                test = f"if (!Read<uint8_t>({address(step.predicate)})) break;"
                lines = ["while (true) {", *indented([*inner[0].lines, test, *inner[1].lines]), "}"]
            case steps.Conditional():
                own, inner = [step.selector], self._sequences(*step.branches)
                lines = list(_switch(step, inner))
            case steps.StraightLine():
                own, inner = step.buffers, Body(self.symbols, self.parts)._sequences(step.fallback)
                lines = [self._start_of(step.origin), *self._straight_line(step, inner[0])]
            case _:
                own, calls = buffers_of(step), self._calls(step)
                if step.elements:
                    calls = [f"if ({expression(step.elements)} > 0) {{", *indented(calls), "}"]
                lines = [self._start_of(step.origin), *calls]
        whole = joined([Code(regions=_regions(own), length=1), *inner])
        return dataclasses.replace(whole, lines=lines)

    def _straight_line(self, step: steps.StraightLine, fallback: Code) -> list[str]:
        run = f"{self.symbols.straight_line(step.code)}(buffers)"
        guarded = [f"if (!{run}) {{", *indented(fallback.lines), "}"]
        return block(
            f"void* const buffers[] = {braces(*step.buffers, None)};",
            *(guarded if step.fallback else [f"{run};"]),
        )

    def _start_of(self, origin: steps.Origin) -> str:
        number = len(self.origins)
        self.origins.append(origin)
        if self.is_traced:
            return f"Mark(recorder, &kSteps[{number}]);"
        return f"// Step {number}: {names.quote(origin.name)}"

    def _calls(self, step: steps.Step) -> list[str]:
        match step:
            case steps.Kernel():
                buffers = [(buffer, buffer.size) for buffer in step.arguments + step.results]
                groups = ["threads", step.workgroups] if step.workgroups != (1, 1, 1) else []
                return [call("Launch", self.symbols.of_xla[step.symbol], buffers, *groups)]
            case steps.Sort():
                operands = braces(*((array, array.width) for array in step.operands))
                arguments = (
                    "operands",
                    len(step.operands),
                    self.symbols.comparator(step.comparator),
                )
                return block(
                    f"const SortOperand operands[] = {operands};",
                    call("Sort", *step.sizes, *arguments, step.is_stable, step.workspace),
                )
            case steps.FfiCall():
                return block(*ffi_calls.statements(step))
            case steps.Print():
                return checks.of_print(step)
            case steps.Unsupported():
                raise UserError(step.message)
        return kernel_calls.statements(step, self.symbols)


def _switch(step: steps.Conditional, branches: Sequence[Code]) -> Iterator[str]:
    selector = address(step.selector)
    is_pred = step.selector.size == 1
    index = f"Read<uint8_t>({selector}) ? 0 : 1" if is_pred else f"Read<int32_t>({selector})"
    yield f"switch ({index}) {{"
    for number, branch in enumerate(branches):
        label = f"case {number}:" if number + 1 < len(branches) else "default:"
        yield from indented([label, *indented([*branch.lines, "break;"])])
    yield "}"


def _regions(buffers: Iterable[Buffer]) -> set[Region]:
    return {buffer.storage for buffer in buffers if isinstance(buffer.storage, Region)}


def _copy(statement: Callable[[PortCopy], str], copy: PortCopy) -> Code:
    return Code([statement(copy)], _regions([copy.source, copy.result]), length=1)


def _copy_weight(copy: PortCopy) -> str:
    return call("memcpy", copy.result, copy.source, copy.port.used)


def _copy_in(copy: PortCopy) -> str:
    port, source, result = copy.port, address(copy.source), address(copy.result)
    if port.bits < 8:
        return call("Pack", result, source, port.count, port.bits)
    # A donated input may be the memory of its output already.
    return f"if ({result} != {source}) " + call("memcpy", result, source, port.used)


def _copy_out(copy: PortCopy) -> str:
    if copy.port.bits < 8:
        return call("Unpack", copy.result, copy.source, copy.port.count, copy.port.bits)
    return call("memcpy", copy.result, copy.source, copy.port.used)
