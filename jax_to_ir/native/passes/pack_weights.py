"""Puts a GEMM's constant right side into the microkernels' panels, which saves repacking it."""

import dataclasses
from typing import Any

import numpy as np

from jax_to_ir.native.plan.buffers import Buffer, constant
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import BatchedMatmul, Convolution, Gemm, Int8Matmul
from jax_to_ir.native.targets import Target

Array = np.ndarray[Any, Any]

# Filling a narrow matrix up to a panel multiplies its size, so the result has to be this small.
_MOST_NARROW_BYTES = 32 << 10


def pack_weights(plan: Plan) -> Plan:
    # An unrolled loop reads one matrix many times, and must not hold a packed copy for each.
    panels: dict[object, Buffer] = {}

    def pack(gemm: Gemm) -> Gemm:
        if not _can_pack(gemm, plan.options.target):
            return gemm
        key = (type(gemm), gemm.rhs, gemm.shape.batch, gemm.shape.k, gemm.shape.n, gemm.shape.rhs)
        if key not in panels:
            panels[key] = constant(_in_panels(_matrices(gemm), plan.options.target).tobytes())
        return dataclasses.replace(gemm, rhs=panels[key], is_packed=True)

    return plan.map_steps(Gemm, pack)


def is_worth_packing(gemm: Gemm, target: Target) -> bool:
    shape, panel = gemm.shape, target.panel_bytes
    is_wide = 2 * shape.n * gemm.rhs.width >= panel
    return bool(gemm.rhs.content) and (
        is_wide or shape.batch * shape.k * panel <= _MOST_NARROW_BYTES
    )


def _can_pack(gemm: Gemm, target: Target) -> bool:
    if isinstance(gemm, Int8Matmul):  # Packing saves widening it too.
        return bool(gemm.rhs.content)
    if isinstance(gemm, Convolution) and (gemm.is_depthwise or gemm.skips_padding):
        return False
    if isinstance(gemm, BatchedMatmul) and gemm.outer_axes:
        return False
    return not gemm.result.dtype.startswith("c") and is_worth_packing(gemm, target)


def _matrices(gemm: Gemm) -> Array:
    """The right side as [batch, k, n] unsigned integers, which keep every bit."""
    shape, rhs, weights = gemm.shape, gemm.rhs, gemm.rhs.content or b""
    if not isinstance(gemm, Int8Matmul):
        strides = [stride * rhs.width for stride in dataclasses.astuple(shape.rhs)]
        return np.ndarray((shape.batch, shape.k, shape.n), f"u{rhs.width}", weights, 0, strides)
    # Each element is two neighbours along k, widened to 16 bits.
    matrix = np.frombuffer(weights, "i1" if rhs.dtype == "s8" else "u1").reshape(rhs.shape)
    columns = np.zeros((shape.n, 2 * shape.k), np.int16)
    columns[:, : gemm.lhs.shape[1]] = matrix if gemm.rhs_is_transposed else matrix.T
    return columns.view(np.uint32).T[None]


def _in_panels(matrices: Array, target: Target) -> Array:
    """[batch, k, n] as [batch, panels, k, lanes], with zeros to fill the last panel."""
    (batch, k, n), lanes = matrices.shape, target.panel_bytes // matrices.itemsize
    filled = np.pad(matrices, [(0, 0), (0, 0), (0, -n % lanes)])
    return filled.reshape(batch, k, -1, lanes).swapaxes(1, 2)
