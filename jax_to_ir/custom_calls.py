"""Finds a module's custom calls, and refuses those that C++ could not run, at the user's line."""

import dataclasses
import re
from collections.abc import Iterator

from jax_to_ir import binding, errors, module_edits
from jax_to_ir.errors import UserError
from jax_to_ir.jax_internals import ir
from jax_to_ir.spec import Spec

# XLA expands or removes these itself.
_BUILT_IN = re.compile(
    r"(mhlo|stablehlo|xla\.sdy)\..*|shape_assertion|annotate_device_placement|AllocateBuffer"
    r"|ApproxTopK|Eigh|LayoutConstraint|ProductOfElementaryHouseholderReflectors|Qr|Sharding|TopK"
)
# cc_consumer/lapack has a handler for each of these.
_LAPACK = re.compile(
    r"lapack_([sdcz](gees|geev|gehrd|geqp3|geqrf|gesdd|gesvd|getrf|gtsv|potrf|trsm)"
    r"|[sd](orgqr|ormqr|syevd|sytrd)|[cz](ungqr|unmqr|heevd|hetrd))_ffi"
)
# JAX's own kernels for accelerators, which their PJRT plugins provide.
_ACCELERATOR = re.compile(r"(cu|hip)(solver|sparse|blas)?_.*|tpu_custom_call|LuDecomposition")

_FRAME = re.compile(r'"((?:[^"\\]|\\.)+)":(\d+):\d+')


@dataclasses.dataclass(frozen=True)
class CustomCall:
    target: str
    # The location of the call, then those of the calls that lead to its function.
    locations: tuple[ir.Location, ...]
    is_64_bit: bool


@dataclasses.dataclass(frozen=True)
class Needs:
    """What a program needs beyond XLA."""

    lapack: list[str]
    custom_calls: dict[str, str]


def check(module: ir.Module, spec: Spec) -> Needs:
    lapack, own = set(), {}
    for call in _find(module):
        target = call.target
        if target in spec.custom_calls:
            own[target] = spec.custom_calls[target]
        elif _LAPACK.fullmatch(target) and spec.lapack != "never":
            lapack.add(target)
        elif not _runs_without_us(call, spec):
            raise UserError(_refusal(call, spec))
    return Needs(sorted(lapack), dict(sorted(own.items())))


def refuse_callbacks(module: ir.Module, spec: Spec) -> None:
    for call in _find(module):
        if _is_callback(call.target):
            raise UserError(_refusal(call, spec))


def _find(module: ir.Module) -> Iterator[CustomCall]:
    functions = ir.SymbolTable(module.operation)
    # JAX shares one function among the calls of a jit, so only its callers have the user's frames.
    pending: list[tuple[str, tuple[ir.Location, ...]]] = [("main", ())]
    seen = {"main"}
    while pending:
        name, callers = pending.pop()
        for operation in module_edits.operations(functions[name].operation):
            if operation.name == "stablehlo.custom_call":
                target = ir.StringAttr(operation.attributes["call_target_name"]).value
                is_64_bit = any("f64" in str(operand.type) for operand in operation.operands)
                yield CustomCall(target, (operation.location, *callers), is_64_bit)
            elif operation.name in ("func.call", "stablehlo.composite"):
                attribute = "callee" if operation.name == "func.call" else "decomposition"
                callee = ir.FlatSymbolRefAttr(operation.attributes[attribute]).value
                if callee not in seen:
                    seen.add(callee)
                    pending.append((callee, (operation.location, *callers)))


def _runs_without_us(call: CustomCall, spec: Spec) -> bool:
    """Whether XLA or an accelerator's plugin provides it, with full accuracy."""
    if call.target == "Eigh" and call.is_64_bit and spec.lapack == "never":
        return False
    for_accelerator = list(spec.platforms) != ["cpu"] and _ACCELERATOR.fullmatch(call.target)
    return bool(for_accelerator or _BUILT_IN.fullmatch(call.target))


def _is_callback(target: str) -> bool:
    return "python" in target and "callback" in target


def _refusal(call: CustomCall, spec: Spec) -> str:
    if _is_callback(call.target):
        problem = (
            "a callback into Python (jax.debug.print, pure_callback, io_callback or the like) "
            "cannot run from C++. Remove it, return the value instead, or write a jax.ffi handler"
        )
    elif call.target == "Eigh":
        problem = 'without LAPACK, eigh and svd are accurate to only 32 bits. Set lapack = "auto"'
    elif _LAPACK.fullmatch(call.target):
        problem = f'this has no lowering without LAPACK ({call.target}). Set lapack = "auto"'
    else:
        problem = (
            f"the custom call {call.target!r} has no handler in C++."
            f"{errors.suggest(call.target, spec.custom_calls)} If it is yours, declare it: "
            f'custom_calls = {{"{call.target}": "ItsSymbol"}}, with its library in `cc_deps`'
        )

    found = [_FRAME.findall(str(location)) for location in call.locations]
    frames = list(dict.fromkeys(f"{_unescape(path)}:{line}" for f in found for path, line in f))
    if not frames:
        return f"{binding.location_of(spec.fn)}: {problem}"
    first = next((frame for frame in frames if not errors.is_library(frame)), frames[0])
    inside = f" (inside {frames[0]})" if first != frames[0] else ""
    callers = [f for f in frames[frames.index(first) + 1 :] if not errors.is_library(f)]
    outside = f" (called from {', '.join(callers)})" if callers else ""
    return f"{first}: {problem}{inside}{outside}"


def _unescape(text: str) -> str:
    """MLIR prints each byte beyond ASCII as a backslash and two hex digits."""
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes([int(match[1], 16)]), text.encode())
    return raw.decode(errors="replace")
