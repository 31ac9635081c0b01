"""The objects of a library, for any target."""

import dataclasses
import re
from collections.abc import Mapping

from jax_to_ir.native.objects import elf, thumb_stack
from jax_to_ir.native.targets import Target

# Routines that XLA's object calls, and that older toolchains lack or call in another way.
# cc_consumer/native/arch/x86 defines them.
_OWN_ROUTINES = {
    f"__{name}": f"rules_jax_{name}"
    for name in ("extendhfsf2", "truncdfbf2", "truncdfhf2", "truncsfbf2", "truncsfhf2")
}


@dataclasses.dataclass(frozen=True)
class KernelObject:
    content: bytes
    # The new name of each of XLA's symbols, which would collide between two libraries.
    symbols: Mapping[str, str]
    # On bare metal, the most stack that a kernel uses.
    stack_bytes: int = 0


def kernel_object(kernels: bytes, target: Target, prefix: str) -> KernelObject:
    """`kernels` is what XLA wrote: an object, LLVM IR if the target is retargeted, or nothing."""
    symbols: dict[str, str] = {}

    def unique(symbol: str) -> str:
        word = re.sub(r"[^A-Za-z0-9]+", "_", symbol).strip("_")
        return symbols.setdefault(symbol, f"{prefix}_kernel{len(symbols)}_{word}")

    if target.is_retargeted:
        from jax_to_ir.native.objects import llvm  # It is slow to load.

        module = llvm.optimized_module(kernels.decode(), target, unique)
        stack = thumb_stack.deepest(llvm.assembly(module, target)) if target.is_bare_metal else 0
        return KernelObject(llvm.machine_code(module, target), symbols, stack)
    if not kernels:
        return KernelObject(elf.data_object(None), symbols)

    def rename(symbol: str, is_defined: bool) -> str:
        return unique(symbol) if is_defined else _OWN_ROUTINES.get(symbol, symbol)

    return KernelObject(elf.rename_symbols(kernels, rename), symbols)


def data_object(data: bytes, target: Target, symbol: str, ir: str) -> bytes:
    """It also holds the functions in `ir`."""
    if target.is_retargeted or ir:
        from jax_to_ir.native.objects import llvm

        return llvm.data_object(target, symbol, data, ir)
    return elf.data_object(symbol, data)
