"""Where a program's memory goes."""

from typing import Any

from jax_to_ir.hlo.module import Module
from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.objects import llvm
from jax_to_ir.native.objects.kernels import kernel_object
from jax_to_ir.native.objects.own_code import OwnCode
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.plan.plan import EntryPoint, Plan, walk
from jax_to_ir.native.plan.steps import Kernel, Loops

_LARGEST = 20


def of_plan(plan: Plan, entry: EntryPoint, compiled: Compilation, optimized: Module) -> Json:
    """Of one of its entry points. The constants are those of all."""
    sizes = {
        "parameter_bytes": sum(port.size for port in entry.inputs),
        "result_bytes": sum(port.size for port in entry.outputs),
        "constant_bytes": len(plan.constants),
        "scratch_bytes": entry.scratch_bytes,
    }
    # Its symbols are METHOD/SYMBOL.
    called = {step.symbol for step, _ in walk(entry.steps) if isinstance(step, Kernel)}
    kernels = dict.fromkeys({symbol.partition("/")[0] for symbol in called}, compiled.kernels)
    code = kernel_object(kernels, called, plan.options.target, prefix="").content if called else b""
    totals = {
        "total_bytes": sum(sizes.values()),
        "code_bytes": len(code) + _loops_bytes(plan, entry),
    }
    return sizes | totals | {"largest_at_peak": _largest_at_peak(compiled, optimized)}


def _loops_bytes(plan: Plan, entry: EntryPoint) -> int:
    symbols = Symbols(plan.options, {}, OwnCode(prefix=""))
    names = [symbols.loops(step) for step, _ in walk(entry.steps) if isinstance(step, Loops)]
    target = plan.options.target
    return (
        len(llvm.machine_code(llvm.parse(symbols.own_code.to_ir(), target), target)) if names else 0
    )


def of_dump(module: Module) -> Json:
    """A dump does not say how its buffers share memory."""
    parameters = [i for i in module.entry.instructions if i.opcode == "parameter"]
    constants = [i for i in module.instructions.values() if i.opcode == "constant"]
    groups = {"parameter": parameters, "result": [module.entry.root], "constant": constants}
    return {
        f"{name}_bytes": sum(a.size for i in group for a in i.arrays)
        for name, group in groups.items()
    }


def _largest_at_peak(compiled: Compilation, optimized: Module) -> list[Json]:
    """In the scratch memory."""
    assignment = compiled.result.buffer_assignment
    buffers = {buffer.id: buffer for buffer in assignment.logical_buffers}
    scratch = {
        each.index
        for each in assignment.buffer_allocations
        if not (each.is_entry_computation_parameter or each.is_constant or each.maybe_live_out)
    }
    peaks = (each for each in assignment.peak_buffers if each.index in scratch)
    live = (buffers[number] for peak in peaks for number in peak.logical_buffer_ids)
    largest = sorted(live, key=lambda buffer: -buffer.size)
    return [_buffer(compiled, optimized, buffer) for buffer in largest[:_LARGEST]]


def _buffer(compiled: Compilation, module: Module, buffer: Any) -> Json:
    operation = compiled.operations_by_id[buffer.defined_at.instruction_id]
    instruction = module.instructions[operation.name]
    arrays = [array for array in instruction.arrays if array.size == buffer.size]
    return {
        "name": instruction.name,
        "shape": str(arrays[0]) if arrays else "",
        "bytes": buffer.size,
        "source": module.source(instruction),
    }
