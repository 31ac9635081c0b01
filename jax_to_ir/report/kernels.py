"""What runs, in order."""

import re
from collections.abc import Iterator

from jax_to_ir.hlo import costs, formulas, runtime_calls, trip_counts
from jax_to_ir.hlo.module import Computation, Instruction, Module
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.compiled import Json
from jax_to_ir.native.plan.plan import EntryPoint, is_control_flow, walk

_WIRING = ("bitcast", "constant", "get-tuple-element", "parameter", "tuple")

# Comparisons match these with the names in stored reports, so they outlast the runtime's own names.
_ROUTINES = {
    steps.Convolution: "Convolve",
    steps.ConvolutionChain: "Convolve",
    steps.Int8Matmul: "Dot",
    steps.Matmul: "Dot",
    steps.Pool: "ReduceWindows",
    steps.RadixSort: "Sort",
    steps.Zero: "memset",
}


def of_entry_point(entry: EntryPoint, module: Module) -> list[Json]:
    """`module` is the optimized HLO that it was made from."""
    kernels: list[Json] = []

    def add(origin: steps.Origin, times: int | None, **runner: str | None) -> None:
        instruction = module.instructions[origin.name]
        kernels.append(_kernel(len(kernels), module, instruction, times) | runner)

    for step, times in walk(entry.steps):
        if isinstance(step, steps.Kernel):
            add(step.origin, times, routine=None, symbol=step.symbol.partition("/")[2])
        elif isinstance(step, steps.Loops):
            add(step.origin, times, routine=_routine(step), symbol=None)
            kernels[-1] |= {"operations": list(step.opcodes), "sources": list(step.sources)}
            kernels[-1]["hlo"] += "\n\n" + "\n".join(step.listing)
        elif not is_control_flow(step):
            add(step.origin, times, routine=_routine(step), symbol=None)
        for origin in step.fused:
            is_merged = isinstance(step, steps.StraightLine)
            routine = (
                f"the straight-line code of {step.origin.name}" if is_merged else _routine(step)
            )
            add(origin, times, routine=routine, symbol=None)
    return kernels


def _routine(step: steps.Step) -> str:
    match step:
        case steps.Copy():
            return "Rearrange" if step.changes_layout else "memmove"
        case steps.Factorization():
            return step.routine.capitalize()
        case steps.FfiCall():
            return step.target
        case steps.Unsupported():
            return step.thunk_kind
    return _ROUTINES.get(type(step), type(step).__name__)


def of_dump(module: Module) -> list[Json]:
    return [
        _kernel(index, module, instruction, times)
        | {"routine": instruction.target or None, "symbol": None}
        for index, (instruction, times) in enumerate(_scheduled(module, module.entry, 1))
    ]


def _scheduled(
    module: Module, computation: Computation, times: int | None
) -> Iterator[tuple[Instruction, int | None]]:
    known = trip_counts.known_values(computation, [])
    for instruction in computation.instructions:
        if instruction.opcode == "while":
            count = trip_counts.trip_count(module, instruction, known[instruction.operands[0]])
            for part in module.called(instruction):
                yield from _scheduled(module, part, count and times and count * times)
        elif instruction.opcode in ("call", "conditional") and "small_call" not in instruction.text:
            for part in module.called(instruction):
                yield from _scheduled(module, part, times if instruction.opcode == "call" else None)
        elif instruction.opcode not in _WIRING:
            yield instruction, times


def _kernel(index: int, module: Module, instruction: Instruction, times: int | None) -> Json:
    computations = list(module.inside(instruction))
    is_compound = instruction.opcode in ("call", "fusion")
    # The scalar function of a reduction or a sort is part of that operation.
    containers = [instruction, *(i for c in computations for i in c.instructions)]
    fused = [
        inner
        for container in containers
        if container.opcode in ("call", "fusion", "while", "conditional")
        for computation in module.called(container)
        for inner in computation.instructions
        if inner.opcode not in (*_WIRING, "call", "fusion")
    ]
    call = runtime_calls.decode(instruction.target)
    own = call.name if call else instruction.target.partition(":")[0] or instruction.opcode
    tally = costs.of_instruction(module, instruction)
    innermost = dict.fromkeys(stack[-1] for stack in module.stacks(instruction))
    hlo = [instruction.text]
    for computation in computations:
        hlo += [
            "",
            f"%{computation.name} {{",
            *(f"  {i.text}" for i in computation.instructions),
            "}",
        ]
    return {
        "index": index,
        "name": instruction.name,
        "kind": instruction.opcode,
        "invocations": times,
        "result": ", ".join(map(str, instruction.arrays)),
        "operands": [", ".join(map(str, operand.arrays)) for operand in instruction.operands],
        "operations": [inner.opcode for inner in fused] if is_compound else [own],
        "scope": instruction.path,
        "sources": [str(frame) for frame in module.frames(instruction)],
        "library_sources": [str(frame) for frame in innermost if frame.is_library],
        "flops": tally.total(),
        "transcendentals": tally.total("transcendentals"),
        "bytes": formulas.bytes_of(instruction),
        "hlo": re.sub(r", backend_config=\{.*", "", "\n".join(hlo)),
    }
