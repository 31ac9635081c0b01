"""Writes objects with llvmlite: our own code, and XLA's for the targets where it stops at IR."""

import functools
import hashlib
from collections.abc import Callable

from llvmlite import binding

from jax_to_ir.errors import UserError
from jax_to_ir.native.objects import elf
from jax_to_ir.native.objects.retarget import retarget
from jax_to_ir.native.shared_constants import ALIGNMENT
from jax_to_ir.native.targets import Target

# Marks where the data goes in an object.
_MARKER = hashlib.sha256(b"rules_jax data").hexdigest()[:16]


def optimized_module(ir: str, target: Target, rename: Callable[[str], str]) -> binding.ModuleRef:
    """`rename` gives the new name of each function that XLA exports."""
    module = _parse(retarget(ir, target), target)
    for function in module.functions:
        if function.is_declaration:
            continue
        function.add_function_attribute("nounwind")
        if function.linkage == binding.Linkage.external:
            function.name = rename(function.name)
            function.visibility = "hidden"
        else:  # Two libraries may have different functions of this name.
            function.linkage = "internal"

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
        content = machine_code(_parse(f"{ir}\n{functions}", target), target)
        return elf.with_data(content, _MARKER.encode(), data)
    # In the other formats, zeros after the marker make room.
    head, rest = f"[{len(_MARKER)} x i8]", f"[{max(len(data) - len(_MARKER), 0)} x i8]"
    ir = (
        f"@{symbol} = hidden constant <{{{head}, {rest}}}> "
        f'<{{{head} c"{_MARKER}", {rest} zeroinitializer}}>, align {ALIGNMENT}'
    )
    content = machine_code(_parse(f"{ir}\n{functions}", target), target)
    start = content.rindex(_MARKER.encode())
    return b"".join([content[:start], data, content[start + len(data) :]])


def _parse(ir: str, target: Target) -> binding.ModuleRef:
    layout = str(_machine(target).target_data)
    header = f'target datalayout = "{layout}"\ntarget triple = "{target.triple}"\n'
    try:
        module = binding.parse_assembly(header + ir, binding.create_context())
        module.verify()
    except RuntimeError as error:
        raise UserError(
            f"LLVM cannot read XLA's code for {target.platform}. Build this program for "
            f"linux_x86_64, and please report this: {error}"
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
