"""Replaces XLA's kernel for a matmul with the runtime's, where that is faster or more accurate."""

import dataclasses

from jax_to_ir.native.passes.choose_blocks import tuning_point
from jax_to_ir.native.passes.pack_weights import is_worth_packing
from jax_to_ir.native.passes.summation import run_length
from jax_to_ir.native.plan import matmuls
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Kernel, Matmul, Step, UnsupportedError
from jax_to_ir.native.settings import Options
from jax_to_ir.native.targets import Target


def route_matmuls(plan: Plan) -> Plan:
    return plan.map_steps(Kernel, lambda kernel: _route(kernel, plan.options))


def _route(kernel: Kernel, options: Options) -> Step:
    if kernel.origin.operation.opcode != "dot":
        return kernel
    try:
        matmul = matmuls.of_dot(kernel.origin, *kernel.arguments, *kernel.results)
    except UnsupportedError:
        return kernel
    if _is_too_long_for_xla(matmul):  # A profile has no say in this.
        return matmul
    default = "runtime" if _suits_microkernels(matmul, options.target) else "xla"
    tuning = tuning_point(matmul, options.settings, default_routine=default)
    return dataclasses.replace(kernel if tuning.choice.routine == "xla" else matmul, tuning=tuning)


def _suits_microkernels(matmul: Matmul, target: Target) -> bool:
    """Whether they beat XLA's kernel, after their set-up."""
    m, n, k = matmul.shape.m, matmul.shape.n, matmul.shape.k
    if matmul.result.dtype in ("c64", "c128"):
        return matmuls.fills_microkernels(m, 2 * n, 2 * k)
    if matmul.result.dtype not in ("f32", "f64"):
        return False
    if m == 1:
        return is_worth_packing(matmul, target) and matmuls.is_narrow_matvec(m, n, k)
    return matmuls.fills_microkernels(m, n, k)


def _is_too_long_for_xla(matmul: Matmul) -> bool:
    """Whether XLA's kernel, which adds all the terms in a row, would round more than jax.jit.

    jax.jit uses that same kernel for a real matrix times a vector."""
    shape, dtype = matmul.shape, matmul.result.dtype
    if dtype.startswith("c"):
        return shape.k > run_length(1)
    return dtype.startswith("f") and shape.m > 1 and shape.n > 1 and shape.k > run_length(shape.n)
