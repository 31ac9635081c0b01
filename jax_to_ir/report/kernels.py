"""What runs, in order."""

import re
from collections.abc import Iterator, Mapping

from jax_to_ir.hlo import costs, formulas, trip_counts
from jax_to_ir.hlo.module import Computation, Instruction, Module
from jax_to_ir.native import compilation
from jax_to_ir.native.compilation import Compilation, Json

_WIRING = ("bitcast", "constant", "get-tuple-element", "parameter", "tuple")


def of_compilation(compiled: Compilation, routines: Mapping[str, str]) -> list[Json]:
    """`routines` has the function that each step calls."""
    module, kernels = compiled.optimized, []
    for index, (thunk, times) in enumerate(compilation.leaf_thunks(compiled.plan["sequence"])):
        kind, instruction = (
            compilation.kind_of(thunk),
            module.instructions[thunk["info"]["op_name"]],
        )
        routine: str | None = routines.get(instruction.name, "Launch" if kind == "kernel" else kind)
        symbol = None
        if routine == "Launch":
            routine, symbol = None, thunk["kernel_thunk"]["kernel_name"]
        elif routine == "CallHandler":
            routine = instruction.target
        kernels.append(
            _kernel(index, module, instruction, times) | {"routine": routine, "symbol": symbol}
        )
    return kernels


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
    own = instruction.target.removeprefix("rules_jax.").partition(":")[0] or instruction.opcode
    tally = costs.of_instruction(module, instruction)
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
        "flops": tally.total(),
        "transcendentals": tally.total("transcendentals"),
        "bytes": formulas.bytes_of(instruction),
        "hlo": re.sub(r", backend_config=\{.*", "", "\n".join(hlo)),
    }
