"""Puts a GEMM's right side into the microkernels' panels once, which saves repacking it.

That happens now if it is a constant, and when it is loaded if it is a weight of a class."""

import dataclasses
from typing import Any

import numpy as np

from jax_to_ir.native.graph.sizes import is_symbolic
from jax_to_ir.native.plan.buffers import Buffer, constant, prepared, workspace
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Convolution, Gemm, Int8Matmul, Matmul, PackPanels, Strides
from jax_to_ir.native.targets import Target

Array = np.ndarray[Any, Any]

# Filling a narrow matrix up to a panel multiplies its size, so the result has to be this small.
_MOST_NARROW_BYTES = 32 << 10


def pack_weights(plan: Plan) -> Plan:
    target = plan.options.target
    # An unrolled loop reads one matrix many times, and must not hold a packed copy for each.
    panels: dict[object, Buffer] = {}
    on_loading: list[PackPanels] = []

    def pack(gemm: Gemm) -> Gemm:
        if not can_pack(gemm, target):
            return gemm
        key = packed_form(gemm)
        if key not in panels and gemm.rhs.is_loaded:
            on_loading.append(_on_loading(gemm, target))
            panels[key] = on_loading[-1].result
        elif key not in panels:
            each = (in_panels(matrices(gemm, rhs), target).tobytes() for rhs in gemm.rhs.choices)
            panels[key] = constant(b"".join(each))
        return reading_panels(gemm, panels[key])

    return plan.map_steps(Gemm, pack).with_preparation(on_loading)


def reading_panels(gemm: Gemm, panels: Buffer) -> Gemm:
    """`panels` are those of each matrix that it may choose, in turn."""
    rhs = dataclasses.replace(panels, count=gemm.rhs.count, index=gemm.rhs.index)
    return dataclasses.replace(gemm, rhs=rhs, is_packed=True)


def packing_step(gemm: Gemm, size: int) -> PackPanels:
    """It packs each matrix that the GEMM may choose into that many bytes."""
    source = dataclasses.replace(gemm.rhs, index=None)
    result = prepared(size * source.count)
    # Loading knows no sizes of a call.
    shape = dataclasses.replace(gemm.shape, m=0, lhs=Strides(), result=Strides())
    return PackPanels(origin=gemm.origin, shape=shape, source=source, result=result)


def packed_form(gemm: Gemm) -> tuple[object, ...]:
    """GEMMs for which this is equal can read the same panels."""
    shape, rhs = gemm.shape, gemm.rhs
    sizes = (shape.batch, shape.k, shape.n)
    strides = [
        s * (size > 1) for s, size in zip(dataclasses.astuple(shape.rhs), sizes, strict=True)
    ]
    return rhs.storage, rhs.offset, rhs.size, rhs.dtype, *sizes, *strides


def _is_worth_packing(gemm: Gemm, target: Target) -> bool:
    shape, panel = gemm.shape, target.panel_bytes
    return _is_known_early(gemm.rhs) and (
        2 * shape.n * gemm.rhs.width >= panel or shape.batch * shape.k * panel <= _MOST_NARROW_BYTES
    )


def can_pack(gemm: Gemm, target: Target) -> bool:
    shape = gemm.shape
    if not gemm.may_be_packed or gemm.narrow or is_symbolic(shape.batch, shape.k, shape.n):
        return False
    if isinstance(gemm, Int8Matmul):  # Packing saves grouping it too.
        return _is_known_early(gemm.rhs)
    if isinstance(gemm, Convolution) and (gemm.is_depthwise or gemm.skips_padding):
        return False
    if isinstance(gemm, Matmul) and gemm.outer_axes:
        return False
    return not gemm.result.dtype.startswith("c") and _is_worth_packing(gemm, target)


def _is_known_early(rhs: Buffer) -> bool:
    return rhs.is_invariant and rhs.size > 0


def _on_loading(gemm: Gemm, target: Target) -> PackPanels:
    shape, width = gemm.shape, gemm.result.width
    panels = -(-shape.n * width // target.panel_bytes)
    step = packing_step(gemm, shape.batch * panels * shape.k * target.panel_bytes)
    if not isinstance(gemm, Int8Matmul):
        return step
    quads = workspace(width * shape.k * shape.n)
    return dataclasses.replace(step, quads=quads, is_transposed=gemm.rhs_is_transposed)


def matrices(gemm: Gemm, rhs: Buffer) -> Array:
    """A constant right side as [batch, k, n] unsigned integers, which keep every bit."""
    shape, weights = gemm.shape, rhs.content or b""
    if not isinstance(gemm, Int8Matmul):
        strides = [stride * rhs.width for stride in dataclasses.astuple(shape.rhs)]
        return np.ndarray((shape.batch, shape.k, shape.n), f"u{rhs.width}", weights, 0, strides)
    # Each element is four neighbours along k. Adding 128 makes signed ones unsigned.
    matrix = np.frombuffer(weights, np.uint8).reshape(rhs.shape) ^ (128 * gemm.rhs_is_signed)
    columns = np.zeros((shape.n, 4 * shape.k), np.uint8)
    columns[:, : gemm.lhs.shape[1]] = matrix if gemm.rhs_is_transposed else matrix.T
    return columns.view(np.uint32).T[None]


def in_panels(rhs: Array, target: Target) -> Array:
    """[batch, k, n] as [batch, panels, k, lanes], with zeros to fill the last panel."""
    (batch, k, n), lanes = rhs.shape, target.panel_bytes // rhs.itemsize
    filled = np.pad(rhs, [(0, 0), (0, 0), (0, -n % lanes)]) if n % lanes else rhs
    return filled.reshape(batch, k, -1, lanes).swapaxes(1, 2)
