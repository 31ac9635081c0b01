"""Gives each of the runtime's steps the scratch memory that it needs while it runs."""

import dataclasses
import math
from typing import TypeVar

from jax_to_ir.native import shared_constants
from jax_to_ir.native.passes.summation import LONGEST_PLAIN_SUM, LONGEST_PLAIN_WINDOW
from jax_to_ir.native.plan.buffers import workspace
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import (
    Convolution,
    Eigh,
    Fft,
    Gemm,
    Int8Matmul,
    Pool,
    Sort,
    Step,
    Svd,
)

Windowed = TypeVar("Windowed", Convolution, Pool)

_PAIR_BYTES = 4


def reserve_workspace(plan: Plan) -> Plan:
    return plan.map_steps(Step, _reserve)


def _reserve(step: Step) -> Step:
    match step:
        case Convolution():
            has_many_channels = step.windows.input_channels >= 8 * step.windows.groups
            longest = LONGEST_PLAIN_SUM if has_many_channels else LONGEST_PLAIN_WINDOW
            return _for_windows(step, is_long=step.shape.k > longest)
        case Pool():
            is_long = step.reduction == "sum" and step.windows.taps > LONGEST_PLAIN_WINDOW
            return _for_windows(step, is_long)
        case Int8Matmul():
            lhs = workspace(_PAIR_BYTES * step.shape.m * step.shape.k)
            rhs = workspace(_PAIR_BYTES * step.shape.k * step.shape.n, offset=lhs.size)
            return dataclasses.replace(
                step, widened_lhs=lhs, widened_rhs=None if step.is_packed else rhs
            )
        case Gemm() if step.result.dtype in ("f32", "f64") and step.shape.k > LONGEST_PLAIN_SUM:
            return dataclasses.replace(step, totals=workspace(step.result.size))
        case Sort():
            size = shared_constants.SORT_BYTES_PER_OPERAND * len(step.operands)
            size += shared_constants.SORT_BYTES_PER_ELEMENT * step.operands[0].shape[step.axis]
            return dataclasses.replace(step, workspace=workspace(size))
        case Fft():
            size = shared_constants.FFT_BYTES_PER_ELEMENT * math.prod(step.lengths)
            size += shared_constants.FFT_BYTES_PER_AXIS_ELEMENT * max(step.lengths)
            return dataclasses.replace(step, workspace=workspace(size))
        case Eigh() | Svd():
            element_bytes = 16 if step.matrix.dtype in ("c64", "c128") else 8
            size = element_bytes * _spectral_elements(step)
            return dataclasses.replace(step, workspace=workspace(size))
    return step


def _spectral_elements(step: Eigh | Svd) -> int:
    """As cc_consumer/native/kernels/spectral.h states them."""
    k, length = sorted(step.matrix.shape[-2:])
    to_divide = k * (k + 5) if k > 25 else 0
    if isinstance(step, Eigh):
        return k * (2 * k + 4) + to_divide
    return (k + 1) * length + k * (k + 5) + (0 if step.vectors == "none" else 2 * k * k + to_divide)


def _for_windows(step: Windowed, is_long: bool) -> Windowed:
    """Room for the padded image and then for the totals of a long sum, each if it is needed."""
    is_padded = step.windows.needs_padding
    padded = workspace(step.result.width * step.windows.padded_count if is_padded else 0)
    totals = workspace(step.result.size, offset=padded.size)
    return dataclasses.replace(
        step, padded=padded if is_padded else None, totals=totals if is_long else None
    )
