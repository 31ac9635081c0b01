"""Finds a module's custom calls, and refuses those that C++ could not run, at the user's line."""

import dataclasses
import re

from jax_to_ir import errors
from jax_to_ir.export.callback_lowering import RAISE
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import (
    callbacks,
    operations,
    single_device,
    source_locations,
)
from jax_to_ir.export.mlir.source_locations import LocatedOperation
from jax_to_ir.export.spec import Spec
from jax_to_ir.signature.call_targets import CONSTANT, PRINT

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
# They only constrain XLA's schedule, and have no results. Each with the primitive that emits it.
_HINTS = {"control_dep": "ffi_call", "dce_sink": "dce_sink"}
# The other names that XLA, or the native backend, would act on instead of calling a handler.
_RESERVED = re.compile(
    r"rules_jax\..*|\$.*|__onednn\$.*|CreateBuffer|GetRngSeed|MoveToDevice|MoveToHost|PadToStatic"
    r"|Pin|SliceToDynamic|SPMDFullToShardShape|SPMDShardToFullShape|Unpin|ragged_all_to_all"
)

_NOT_ON_CPU = "XLA cannot run {} on the CPU"
# The rest of JAX's own, each with why it cannot run.
_UNSUPPORTED = {
    "CreateBuffer|Pin|Unpin": _NOT_ON_CPU.format("pinned buffers") + ". Use an ordinary array",
    "ragged_all_to_all": _NOT_ON_CPU.format("ragged_all_to_all") + ". On one device, use slices",
    "CustomSPMDPartitioning|InspectSharding": single_device.SEVERAL_DEVICES,
    "tridiagonal_solve_perturbed_ffi": (
        "only jaxlib has the kernel for tridiagonal_solve(perturb_singular=True), which the "
        "eigenvectors of eigh_tridiagonal need too. Leave perturb_singular off, or use eigh"
    ),
    "cpu_csr_sparse_dense_ffi": (
        "this calls an export that holds jaxlib's kernel for BCSR products. Call the function "
        "itself, or export it with a BCOO matrix"
    ),
    r"cpu_\w+_ffi": (
        "this jax calls a kernel here that only its jaxlib has. Export with the jax that rules_jax "
        "pins"
    ),
    r"lapack_[sdcz][a-z0-9]+|blas_[sdcz]trsm": (
        "this calls an export that holds the LAPACK calls of an old JAX. Export it again"
    ),
    r"tf\.call_tf_function": (
        "call_tf(call_tf_graph=True) needs TensorFlow's Python runtime. Leave call_tf_graph off"
    ),
    r"fused|mosaic_gpu\w*|(__gpu\$xla\.gpu\.triton|triton_kernel_call)\w*|__cudnn\$.*|__op\$.*": (
        "this is a GPU kernel that only JAX's own runtime is known to run. Use ordinary operations"
    ),
}


@dataclasses.dataclass(frozen=True)
class Needs:
    """What a program needs beyond XLA."""

    lapack: list[str]
    custom_calls: dict[str, str]
    prints: bool


def check(module: ir.Module, spec: Spec) -> Needs:
    """It also removes the calls that are only hints."""
    lapack, own, prints = set(), {}, False
    for call in _find(module):
        target = operations.target_of(call.operation)
        is_declared = target in spec.custom_calls
        if not is_declared and _HINTS.get(target) == call.primitive and not call.operation.results:
            call.operation.erase()
        elif _is_reserved(target) and (is_declared or call.primitive == "ffi_call"):
            raise call.refusal(
                f"the name {target!r} is reserved for a custom call of JAX, XLA or rules_jax. "
                "Give yours another name",
                spec.fn,
            )
        elif is_declared:
            own[target] = spec.custom_calls[target]
        elif _LAPACK.fullmatch(target) and spec.lapack != "never":
            lapack.add(target)
        elif target == PRINT and list(spec.platforms) == ["cpu"]:
            prints = True
        elif not _runs_without_us(call, target, spec):
            raise call.refusal(_problem(call, target, spec), spec.fn)
    return Needs(sorted(lapack), dict(sorted(own.items())), prints)


def refuse_callbacks(module: ir.Module, spec: Spec) -> None:
    for call in _find(module):
        target = operations.target_of(call.operation)
        if _is_callback(target):
            raise call.refusal(_problem(call, target, spec), spec.fn)


def _find(module: ir.Module) -> list[LocatedOperation]:
    return list(source_locations.find(module, "stablehlo.custom_call"))


def _is_reserved(target: str) -> bool:
    patterns = (_BUILT_IN, _LAPACK, _RESERVED, single_device.ASYNCHRONOUS)
    return target in _HINTS or any(pattern.fullmatch(target) for pattern in patterns)


def _runs_without_us(call: LocatedOperation, target: str, spec: Spec) -> bool:
    """Whether XLA or an accelerator's plugin provides it, with full accuracy."""
    if target == "Eigh" and spec.lapack == "never":
        return not any("f64" in str(operand.type) for operand in call.operation.operands)
    for_accelerator = list(spec.platforms) != ["cpu"] and _ACCELERATOR.fullmatch(target)
    is_stand_in = target in (CONSTANT, RAISE)
    return bool(for_accelerator or _BUILT_IN.fullmatch(target) or is_stand_in)


def _is_callback(target: str) -> bool:
    return "python" in target and "callback" in target


def _problem(call: LocatedOperation, target: str, spec: Spec) -> str:
    if _is_callback(target):
        return callbacks.problem(call.frames)
    if target == PRINT:
        return "jax.debug.print runs only on the CPU. Remove it, or export for the CPU alone"
    if target == "Eigh":
        return 'without LAPACK, eigh and svd are accurate to only 32 bits. Set lapack = "auto"'
    if _LAPACK.fullmatch(target):
        return f'this has no lowering without LAPACK ({target}). Set lapack = "auto"'
    if call.primitive != "ffi_call":
        if _ACCELERATOR.fullmatch(target):
            return (
                f"{target!r} is a kernel for an accelerator, and this program is for the CPU. "
                "If it comes from an export, make that one for the CPU alone"
            )
        for pattern, problem in _UNSUPPORTED.items():
            if re.fullmatch(pattern, target):
                return problem
    if _is_reserved(target):
        return f"the name {target!r} is reserved. Give your custom call another name"
    return (
        f"the custom call {target!r} has no handler in C++."
        f"{errors.suggest(target, spec.custom_calls)} If it is yours, declare it: "
        f'custom_calls = {{"{target}": "ItsSymbol"}}, with its library in `cc_deps`'
    )
