"""The object that holds XLA's kernels, for any target."""

import dataclasses
import re
from collections.abc import Mapping, Sequence, Set

from jax_to_ir.native.objects import llvm, thumb_stack
from jax_to_ir.native.targets import Target

_DEFINED = re.compile(r'^define (?!internal|private)[^@]*@"?([^"(]+)', re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class KernelObject:
    content: bytes
    # The new name of each of XLA's symbols, which would collide between two libraries.
    symbols: Mapping[str, str]
    # On bare metal, the most stack that a kernel uses.
    stack_bytes: int = 0


def kernel_object(
    kernels: Mapping[str, Sequence[str]], called: Set[str], target: Target, prefix: str
) -> KernelObject:
    """`kernels` has the LLVM IR that XLA wrote for each method. `called` is each METHOD/SYMBOL that
    the library calls, and the others are left out."""
    symbols: dict[str, str] = {}
    modules = []
    for method, ir in ((method, ir) for method, each in kernels.items() for ir in each):
        renamed = {}
        for symbol in (each for each in _DEFINED.findall(ir) if f"{method}/{each}" in called):
            word = re.sub(r"[^A-Za-z0-9]+", "_", symbol).strip("_")
            renamed[symbol] = symbols[f"{method}/{symbol}"] = (
                f"{prefix}_kernel{len(symbols)}_{word}"
            )
        modules += [(ir, renamed)] if renamed else []
    module = llvm.optimized_module(modules, target)
    stack = thumb_stack.deepest(llvm.assembly(module, target)) if target.is_bare_metal else 0
    return KernelObject(llvm.machine_code(module, target), symbols, stack)
