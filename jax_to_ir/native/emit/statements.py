"""The body of an entry point: its control flow, and a call for each of its other steps."""

import dataclasses
from collections.abc import Iterator, Sequence

from jax_to_ir.errors import UserError
from jax_to_ir.native.emit import ffi_calls, kernel_calls, names
from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.emit.syntax import address, block, braces, call, indented
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import EntryPoint, PortCopy


@dataclasses.dataclass
class Body:
    symbols: Symbols
    # Whether to record when each step starts, for --trace.
    is_traced: bool = False
    # Of the steps so far, by their numbers.
    origins: list[steps.Origin] = dataclasses.field(default_factory=list)

    def lines(self, entry: EntryPoint) -> list[str]:
        return [
            *(call("memcpy", c.result, c.source, c.port.size) for c in entry.weight_copies),
            *map(_copy_in, entry.input_copies),
            *self._sequence(entry.steps),
            *map(_copy_out, entry.output_copies),
        ]

    def _sequence(self, sequence: Sequence[steps.Step]) -> list[str]:
        return [line for step in sequence for line in self._step(step)]

    def _step(self, step: steps.Step) -> Iterator[str]:
        match step:
            case steps.CountedLoop():
                yield f"for (int64_t step = 0; step < {step.trip_count}; ++step) {{"
                yield from (*indented(self._sequence(step.body)), "}")
            case steps.WhileLoop():
                yield "while (true) {"
                yield from indented(self._sequence(step.condition))
                yield f"  if (!Read<uint8_t>({address(step.predicate)})) break;"
                yield from (*indented(self._sequence(step.body)), "}")
            case steps.Conditional():
                yield from self._switch(step)
            case _:
                yield self._start_of(step.origin)
                yield from self._calls(step)

    def _switch(self, step: steps.Conditional) -> Iterator[str]:
        selector = address(step.selector)
        is_pred = step.selector.size == 1
        index = f"Read<uint8_t>({selector}) ? 0 : 1" if is_pred else f"Read<int32_t>({selector})"
        yield f"switch ({index}) {{"
        for number, branch in enumerate(step.branches):
            label = f"case {number}:" if number + 1 < len(step.branches) else "default:"
            yield from indented([label, *indented([*self._sequence(branch), "break;"])])
        yield "}"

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
            case steps.StraightLine():
                run = f"{self.symbols.straight_line(step.code)}(buffers)"
                fallback = Body(self.symbols)._sequence(step.fallback)
                return block(
                    f"void* const buffers[] = {braces(*step.buffers, None)};",
                    *([f"if (!{run}) {{", *indented(fallback), "}"] if fallback else [f"{run};"]),
                )
            case steps.Sort():
                operands = braces(*((array, array.width) for array in step.operands))
                arguments = ("operands", len(step.operands), self.symbols.of_xla[step.comparator])
                return block(
                    f"const SortOperand operands[] = {operands};",
                    call("Sort", *step.sizes, *arguments, step.is_stable, step.workspace),
                )
            case steps.FfiCall():
                return block(*ffi_calls.statements(step))
            case steps.Unsupported():
                raise UserError(step.message)
        return kernel_calls.statements(step, self.symbols)


def _copy_in(copy: PortCopy) -> str:
    port, source, result = copy.port, address(copy.source), address(copy.result)
    if port.bits < 8:
        return call("Pack", result, source, port.count, port.bits)
    # A donated input may be the memory of its output already.
    return f"if ({result} != {source}) " + call("memcpy", result, source, port.size)


def _copy_out(copy: PortCopy) -> str:
    if copy.port.bits < 8:
        return call("Unpack", copy.result, copy.source, copy.port.count, copy.port.bits)
    return call("memcpy", copy.result, copy.source, copy.port.size)
