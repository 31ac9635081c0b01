"""Gives each GEMM the block sizes that the profile has for it, or the default ones."""

import dataclasses

from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Convolution, Gemm, Int8Matmul, TuningPoint
from jax_to_ir.native.settings import MatmulChoice, Settings, matmul_key

# Profiles hold these names. Other matmuls go by their element type.
_KINDS = {Convolution: "convolution", Int8Matmul: "bytes"}
_MOST_SHORT_TERMS, _MOST_SHORT_BYTES, _FEW_ROWS = 64, 64 << 10, 24


def choose_blocks(plan: Plan) -> Plan:
    def choose(gemm: Gemm) -> Gemm:
        tuning = gemm.tuning or tuning_point(gemm, plan.options.settings)
        return dataclasses.replace(gemm, tuning=tuning, blocks=tuning.choice)

    return plan.map_steps(Gemm, choose)


def tuning_point(gemm: Gemm, settings: Settings, default_routine: str | None = None) -> TuningPoint:
    """`default_routine` is given where XLA's kernel could do the work too."""
    s, kind = gemm.shape, _KINDS.get(type(gemm), gemm.result.dtype)
    # Profiles count the terms of an Int8Matmul in pairs.
    k = -(-gemm.lhs.shape[1] // 2) if isinstance(gemm, Int8Matmul) else s.k
    key = matmul_key(kind, s.batch, s.m, s.n, k)
    choice = settings.matmuls.get(key, _default(gemm, default_routine or "runtime"))
    return TuningPoint(key, default_routine is not None, choice)


def _default(gemm: Gemm, routine: str) -> MatmulChoice:
    """A short sum is bound by writing its results, which is fastest in their own order."""
    shape = gemm.shape
    is_short = shape.k <= _MOST_SHORT_TERMS and 4 * shape.k * shape.n <= _MOST_SHORT_BYTES
    is_packed = gemm.rhs.is_invariant and gemm.may_be_packed and not gemm.narrow
    return MatmulChoice(routine, _FEW_ROWS) if is_short and is_packed else MatmulChoice(routine)
