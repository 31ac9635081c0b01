"""Gives each GEMM the block sizes that the profile has for it, or the default ones."""

import dataclasses
import math

from jax_to_ir.native.graph.dots import sides_of
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Convolution, Gemm, Int8Matmul, Kernel, Matmul, TuningPoint
from jax_to_ir.native.settings import MatmulChoice, matmul_key

# Profiles hold these names. Other matmuls go by their element type.
_KINDS = {Convolution: "convolution", Int8Matmul: "bytes"}
_MOST_SHORT_TERMS, _MOST_SHORT_BYTES, _FEW_ROWS = 64, 64 << 10, 24


def choose_blocks(plan: Plan) -> Plan:
    settings = plan.options.settings

    def choose(gemm: Gemm) -> Gemm:
        s, kind = gemm.shape, _KINDS.get(type(gemm), gemm.result.dtype)
        # Profiles count the terms of an Int8Matmul in pairs.
        k = -(-gemm.lhs.shape[1] // 2) if isinstance(gemm, Int8Matmul) else s.k
        outer = math.prod(axis.size for axis in gemm.outer_axes) if isinstance(gemm, Matmul) else 1
        key = matmul_key(kind, *map(most, (outer * s.batch, s.m, s.n, k)))
        choice = settings.matmuls.get(key, _default(gemm))
        tuning = TuningPoint(key, isinstance(gemm, Matmul) and gemm.has_kernel, choice)
        return dataclasses.replace(gemm, tuning=tuning, blocks=choice)

    return plan.map_steps(Gemm, choose).map_steps(Kernel, _with_tuning_point)


def _with_tuning_point(kernel: Kernel) -> Kernel:
    """So that jax_tune tries the runtime for a matmul that is left to XLA."""
    operation = kernel.origin.operation
    dot = operation.wrapped("dot") or operation
    if dot.opcode != "dot" or not dot.size:
        return kernel
    left, right = sides_of(dot)
    sizes = (left.size_of(left.batch), left.width, right.width, left.size_of(left.summed))
    tuning = TuningPoint(matmul_key(dot.dtype, *sizes), True, MatmulChoice("xla"))
    return dataclasses.replace(kernel, tuning=tuning)


def _default(gemm: Gemm) -> MatmulChoice:
    """A short sum is bound by writing its results, which is fastest in their own order."""
    shape = gemm.shape
    is_short = (
        most(shape.k) <= _MOST_SHORT_TERMS and most(4 * shape.k * shape.n) <= _MOST_SHORT_BYTES
    )
    is_packed = gemm.rhs.is_invariant and gemm.may_be_packed and not gemm.narrow
    return MatmulChoice(rows=_FEW_ROWS) if is_short and is_packed else MatmulChoice()
