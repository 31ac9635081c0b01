"""Writes every object with llvmlite: that of XLA's kernels, and that of our own code."""

import functools
import hashlib
from collections.abc import Mapping, Sequence

from llvmlite import binding

from jax_to_ir.errors import UserError
from jax_to_ir.native.objects import elf
from jax_to_ir.native.objects.retarget import retarget
from jax_to_ir.native.shared_constants import ALIGNMENT
from jax_to_ir.native.targets import Target

# Marks where the data goes in an object.
_MARKER = hashlib.sha256(b"rules_jax data").hexdigest()[:16]


def optimized_module(
    modules: Sequence[tuple[str, Mapping[str, str]]], target: Target
) -> binding.ModuleRef:
    """Links XLA's modules. Each comes with the new names of the functions that it is to export."""
    context = binding.create_context()
    module = parse("", target, context)
    for ir, names in modules:
        part = parse(retarget(ir, target), target, context)
        for function in (each for each in part.functions if not each.is_declaration):
            function.add_function_attribute("nounwind")
            if function.name in names:
                function.name, function.visibility = names[function.name], "hidden"
            else:  # Another module, or another library, may have a function of this name.
                function.linkage = "internal"
        module.link_in(part)

    # Without vector registers, these only make the code larger.
    has_vectors = not target.is_bare_metal
    options = binding.PipelineTuningOptions(speed_level=3 if has_vectors else 2)
    options.loop_vectorization = options.slp_vectorization = has_vectors
    options.loop_interleaving = options.loop_unrolling = has_vectors
    builder = binding.create_pass_builder(_machine(target), options)
    builder.getModulePassManager().run(module, builder)
    return module


def machine_code(module: binding.ModuleRef, target: Target) -> bytes:
    return bytes(_machine(target).emit_object(module.clone()))


def assembly(module: binding.ModuleRef, target: Target) -> str:
    return str(_machine(target).emit_assembly(module.clone()))


def data_object(target: Target, symbol: str, data: bytes, functions: str) -> bytes:
    """An object with those functions, in which `symbol` is `data`, read-only and aligned.

    LLVM would take long to parse large data, so it writes a marker, which the data then replace."""
    if target.os in ("android", "linux"):
        ir = (
            f'@{symbol} = hidden constant [{len(_MARKER)} x i8] c"{_MARKER}", '
            f'section ".rodata.rules_jax", align {ALIGNMENT}'
        )
        content = machine_code(parse(f"{ir}\n{functions}", target), target)
        return elf.with_data(content, _MARKER.encode(), data)
    # In the other formats, zeros after the marker make room.
    head, rest = f"[{len(_MARKER)} x i8]", f"[{max(len(data) - len(_MARKER), 0)} x i8]"
    ir = (
        f"@{symbol} = hidden constant <{{{head}, {rest}}}> "
        f'<{{{head} c"{_MARKER}", {rest} zeroinitializer}}>, align {ALIGNMENT}'
    )
    content = machine_code(parse(f"{ir}\n{functions}", target), target)
    start = content.rindex(_MARKER.encode())
    return b"".join([content[:start], data, content[start + len(data) :]])


def parse(ir: str, target: Target, context: binding.ContextRef | None = None) -> binding.ModuleRef:
    layout = str(_machine(target).target_data)
    header = f'target datalayout = "{layout}"\ntarget triple = "{target.triple}"\n'
    try:
        module = binding.parse_assembly(header + ir, context or binding.create_context())
        module.verify()
    except RuntimeError as error:
        raise UserError(
            f'LLVM cannot read XLA\'s code for {target.platform}. Use backend = "xla", and please '
            f"report this: {error}"
        ) from None
    return module


def _machine(target: Target) -> binding.TargetMachine:
    _initialize()
    # Only where an operating system can load a shared library must code be position-independent.
    is_static = target.os in ("none", "wasi")
    return binding.Target.from_triple(target.triple).create_target_machine(
        cpu=target.llvm_cpu,
        features=target.llvm_features,
        opt=3,
        reloc="static" if is_static else "pic",
        codemodel="default",
    )


@functools.cache
def _initialize() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
