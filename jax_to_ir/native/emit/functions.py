"""The functions in a generated source, each of which runs one program on aligned buffers."""

import dataclasses
from collections.abc import Mapping, Sequence, Set
from typing import Any

from jax_to_ir.native.emit import checks
from jax_to_ir.native.emit.parts import Code, Parts, joined
from jax_to_ir.native.emit.statements import Body
from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.emit.syntax import braces, call
from jax_to_ir.native.plan.buffers import Region, aligned
from jax_to_ir.native.plan.plan import EntryPoint, buffers_of
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.plan.steps import Origin, PackPanels

_ARGUMENTS = "inputs, outputs, scratch, weights, pool"
# In place of the number of an input, for the values of the symbolic dimensions.
SIZES = -1


@dataclasses.dataclass(frozen=True)
class Function:
    lines: Sequence[str]
    # The same for --trace.
    traced_lines: Sequence[str]
    scratch_bytes: int
    # What the caller passes and gets, by their numbers in the program.
    inputs: Mapping[int, Port]
    outputs: Mapping[int, Port]
    # The numbers of the inputs that it only copies, which therefore need no alignment.
    copied_inputs: Set[int] = frozenset()
    # The functions that a long one is split into, and how deep its calls of them nest.
    parts: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    traced_parts: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    depth: int = 0
    # Of a preparation: for each input, the first of those that it has to be given with.
    stages: Sequence[int] = ()


def _caller_inputs(entry: EntryPoint) -> dict[int, Port]:
    arrays = {n: port for n, port in enumerate(entry.inputs) if n not in entry.weights}
    return {SIZES: entry.sizes, **arrays} if entry.sizes else arrays


def _preamble(entry: EntryPoint) -> list[str]:
    line = (
        "[[maybe_unused]] auto* const sizes = static_cast<int64_t*>(const_cast<void*>(inputs[0]));"
    )
    return [line] if entry.sizes else []


def _caller_outputs(entry: EntryPoint) -> dict[int, Port]:
    return {number: port for number, port in enumerate(entry.outputs) if not port.is_hidden}


def without_checks(manifest: dict[str, Any]) -> dict[str, Any]:
    """As a caller sees the program."""
    outputs = [entry for entry in manifest["outputs"] if entry.get("check") != "hidden"]
    return {key: value for key, value in manifest.items() if key != "checks"} | {"outputs": outputs}


def native_function(
    name: str,
    entry: EntryPoint,
    manifest: dict[str, Any] | None,
    symbols: Symbols,
    traced_origins: list[Origin],
) -> Function:
    """A preparation has no manifest. It adds the origin of each step to `traced_origins`."""
    variables, scratch_bytes = _variables(entry)
    parts = Parts(name, _ARGUMENTS, variables, _preamble(entry))
    traced_parts = Parts(f"Traced{name}", f"{_ARGUMENTS}, recorder", variables, parts.preamble)
    hidden = {Region("output", n) for n, port in enumerate(entry.outputs) if port.is_hidden}
    ending = Code(_checks(entry, manifest) if manifest else [], hidden)
    code = joined([Body(symbols, parts).code(entry), ending])
    traced = Body(symbols, traced_parts, traced_origins, is_traced=True).code(entry)
    inputs, outputs = _caller_inputs(entry), _caller_outputs(entry)
    # Packing reads its source at any alignment.
    kernels = tuple(step for step in entry.steps if not isinstance(step, PackPanels))
    read = {buffer.storage for buffer in buffers_of(kernels)}
    copied = {number for number in inputs if Region("input", number) not in read} - {SIZES}
    first = {number: stage.inputs[0] for stage in entry.stages for number in stage.inputs}
    return Function(
        parts.with_variables(code),
        traced_parts.with_variables(traced),
        scratch_bytes,
        inputs,
        outputs,
        copied,
        parts.functions,
        traced_parts.functions,
        code.depth,
        [first[number] for number in sorted(first)],
    )


def copying_function(weights: Sequence[Port], offsets: Sequence[int]) -> Function:
    """A preparation that leaves the weights as they are stored."""
    lines = [
        f"if (inputs[{number}]) "
        + call("memcpy", f"weights + {offset}", f"inputs[{number}]", port.size)
        for number, (port, offset) in enumerate(zip(weights, offsets, strict=True))
    ]
    numbers = range(len(weights))
    return Function(lines, (), 0, dict(enumerate(weights)), {}, set(numbers), stages=numbers)


def xla_function(
    entry: EntryPoint, manifest: dict[str, Any], index: int, bound: Mapping[int, str]
) -> Function:
    """`bound` has the address of each input that the caller does not pass, by its number."""
    by_region, scratch_bytes = _variables(entry)
    variables = [*_preamble(entry), *by_region.values()]
    count = len(_caller_inputs(entry).keys() - {SIZES}) + len(bound)
    inputs = braces(*(bound.get(number, f"input{number}") for number in range(count)), None)
    variables.append(f"const void* const all_inputs[] = {inputs};")
    symbolic = (
        n
        for port, e in zip(entry.inputs, manifest["inputs"], strict=True)
        for n, dim in zip(port.shape, e["shape"], strict=True)
        if isinstance(dim, str)
    )
    variables.append(f"const int64_t open_sizes[] = {braces(*symbolic, 0)};")
    checking = _checks(entry, manifest)
    places = [f"output{number}" for number in range(len(entry.outputs))]
    # The new value of donated state waits in the scratch memory until the checks have passed.
    keeping, updating = [], []
    for number, port in enumerate(entry.inputs if checking else ()):
        if port.shares_with is not None and not entry.outputs[port.shares_with].is_hidden:
            output, places[port.shares_with] = (
                places[port.shares_with],
                f"scratch + {scratch_bytes}",
            )
            keeping.append(call("memmove", output, f"all_inputs[{number}]", port.used))
            updating.append(call("memcpy", output, places[port.shares_with], port.used))
            scratch_bytes += aligned(port.size)
    run = f"Programs()[{index}].Run(all_inputs, open_sizes, all_outputs)"
    lines = [
        f"void* const all_outputs[] = {braces(*places, None)};",
        f"if (const char* error = {run}) return error;",
        *keeping,
        *checking,
        *updating,
    ]
    trace = (
        f"TraceEmbedded(kHlo[{index}].data, kHlo[{index}].size, all_inputs, open_sizes, recorder)"
    )
    traced_lines = [*variables, f"if (const char* error = {trace}) return error;"]
    sides = (_caller_inputs(entry), _caller_outputs(entry))
    return Function([*variables, *lines], traced_lines, scratch_bytes, *sides)


def _variables(entry: EntryPoint) -> tuple[dict[Region, str], int]:
    """Declares one for each input and output. Hidden outputs go at the end of the scratch."""
    addresses = {}
    for position, number in enumerate(_caller_inputs(entry)):
        addresses[Region("input", number)] = (
            f"static_cast<char*>(const_cast<void*>(inputs[{position}]))"
        )
    for position, number in enumerate(_caller_outputs(entry)):
        addresses[Region("output", number)] = f"static_cast<char*>(outputs[{position}])"
    end = entry.scratch_bytes
    for number, port in enumerate(entry.outputs):
        if port.is_hidden:
            addresses[Region("output", number)] = f"scratch + {end}"
            end += aligned(port.size)
    declared = {
        region: f"[[maybe_unused]] char* const {region.kind}{region.index} = {at};"
        for region, at in addresses.items()
        if region.index != SIZES
    }
    return declared, end


def _checks(entry: EntryPoint, manifest: dict[str, Any]) -> list[str]:
    hidden = {n: f"output{n}" for n, port in enumerate(entry.outputs) if port.is_hidden}
    return checks.statements(manifest, entry.outputs, hidden) if hidden else []
