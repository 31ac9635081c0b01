"""Gives each of the runtime's steps the scratch memory that it needs while it runs."""

import dataclasses
import itertools
import math
from typing import TypeVar

from jax_to_ir.native import shared_constants
from jax_to_ir.native.graph.sizes import least, most
from jax_to_ir.native.plan.buffers import Buffer, aligned, workspace
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import (
    Attention,
    Convolution,
    ConvolutionChain,
    Eigh,
    Factorization,
    Fft,
    Gemm,
    InLanes,
    Int8Matmul,
    Pool,
    RadixSort,
    Sort,
    Step,
    Svd,
)
from jax_to_ir.native.plan.summation import LONGEST_PLAIN_SUM, LONGEST_PLAIN_WINDOW
from jax_to_ir.native.settings import Options

Windowed = TypeVar("Windowed", Convolution, Pool)

_QUAD_BYTES = 4


def reserve_workspace(plan: Plan) -> Plan:
    return plan.map_steps(Step, lambda step: _reserve(step, plan.options))


def _reserve(step: Step, options: Options) -> Step:
    match step:
        case Convolution(algorithm="sliding"):
            return dataclasses.replace(step, workspace=workspace(4 * step.windows.input_channels))
        case Convolution(winograd_blocks=(tiles, depth, columns), workspace=None):
            channels = step.windows.input_channels
            floats = 16 * (tiles * (channels + columns) + depth * columns + 48) + channels
            return _reserve(
                dataclasses.replace(step, workspace=_for_each_thread(floats, options)), options
            )
        case ConvolutionChain():
            return _for_chain(step, options)
        case Attention(is_by_rows=True, shape=shape):
            floats = shape.queries * (shape.keys + shape.depth + 2 * shape.value_depth)
            floats += shared_constants.SHARED_KEYS * max(shape.depth, shape.value_depth)
            return dataclasses.replace(step, workspace=_for_each_thread(floats, options))
        case Attention(shape=shape):
            queries, keys = blocks = _attention_blocks(options)
            floats = queries * (shape.depth + keys + 3 * shape.value_depth + 6)
            is_narrow = step.operands[1].dtype != "f32"
            floats += shape.keys * (shape.value_depth + is_narrow * shape.depth)
            return dataclasses.replace(
                step, blocks=blocks, workspace=_for_each_thread(floats, options)
            )
        case Factorization(reflectors=int(block)):
            matrix = step.results[0]
            m, n = matrix.shape[-2:]
            return dataclasses.replace(
                step, workspace=workspace(matrix.width * block * (m + 3 * n + block))
            )
        case Convolution(algorithm="phases"):
            return _for_phases(step)
        case Convolution():
            return _for_windows(step, _has_long_sums(step))
        case Pool():
            is_long = step.reduction == "sum" and most(step.windows.taps) > LONGEST_PLAIN_WINDOW
            return _for_windows(step, is_long)
        case Int8Matmul():
            # A row of the left side has its sum, and each quad may be widened to twice its size.
            lhs = workspace(_QUAD_BYTES * step.shape.m * (1 + 2 * step.shape.k))
            rhs = workspace(_QUAD_BYTES * step.shape.k * step.shape.n, offset=lhs.size)
            return dataclasses.replace(step, workspace=lhs, quads=None if step.is_packed else rhs)
        case Gemm() if step.result.dtype != "s32" and _real_terms(step) > LONGEST_PLAIN_SUM:
            return dataclasses.replace(step, totals=workspace(step.result.size))
        case Sort():
            size = shared_constants.SORT_BYTES_PER_OPERAND * len(step.operands)
            size += shared_constants.SORT_BYTES_PER_ELEMENT * step.operands[0].shape[step.axis]
            return dataclasses.replace(step, workspace=workspace(size))
        case RadixSort():
            size = 16 * step.keys.shape[1] + shared_constants.RADIX_SORT_BYTES
            return dataclasses.replace(step, workspace=workspace(size))
        case InLanes():
            floats = aligned(step.tile_bytes) // 4
            return dataclasses.replace(step, workspace=_for_each_thread(floats, options))
        case Fft():
            return dataclasses.replace(step, workspace=_for_fft(step, options))
        case Eigh() | Svd():
            element_bytes = 16 if step.matrix.dtype in ("c64", "c128") else 8
            size = element_bytes * _spectral_elements(step)
            return dataclasses.replace(step, workspace=workspace(size))
    return step


def _real_terms(gemm: Gemm) -> int:
    return most(gemm.shape.k) * (2 if gemm.result.dtype in ("c64", "c128") else 1)


def _for_each_thread(floats: int, options: Options) -> Buffer:
    return workspace(options.threads * aligned(4 * floats))


def _attention_blocks(options: Options) -> tuple[int, int]:
    """Of queries and keys. Their scores fit the first-level cache, or the RAM of bare metal."""
    return (options.target.panel_bytes // 4, 32) if options.target.is_bare_metal else (64, 128)


def _for_fft(step: Fft, options: Options) -> tuple[Buffer, ...]:
    """As cc_consumer/native/kernels/fft.h states them."""
    width, plans = step.axes[0].plan.down_roots.width, [axis.plan for axis in step.axes]
    is_odd = step.kind in ("rfft", "irfft") and not step.real_roots
    has_more_axes = step.kind == "irfft" and step.axes[0].length * step.axes[1].length > 1
    sizes = [
        2 * max(options.target.vector_bytes, 16) * max(max(p.rows, p.columns) for p in plans),
        width * max(plan.rows * plan.columns * (plan.columns > 1) for plan in plans),
        max(axis.filter.size * axis.lines_at_once if axis.filter else 0 for axis in step.axes),
        width * step.axes[2].length * step.axes[2].lines_at_once * is_odd,
        step.source.used // step.batch * has_more_axes,
    ]
    offsets = itertools.accumulate(map(aligned, sizes), initial=0)
    return tuple(map(workspace, sizes, offsets))


def _spectral_elements(step: Eigh | Svd) -> int:
    """As cc_consumer/native/kernels/spectral.h states them."""
    k, length = sorted(map(most, step.matrix.shape[-2:]))
    to_divide = k * (k + 5) if k > 25 else 0
    if isinstance(step, Eigh):
        return k * (2 * k + 4) + to_divide
    return (k + 1) * length + k * (k + 5) + (0 if step.vectors == "none" else 2 * k * k + to_divide)


def _has_long_sums(step: Convolution) -> bool:
    has_many_channels = least(step.windows.input_channels) >= 8 * step.windows.groups
    return most(step.shape.k) > (LONGEST_PLAIN_SUM if has_many_channels else LONGEST_PLAIN_WINDOW)


def _for_phases(step: Convolution) -> Convolution:
    """As cc_consumer/native/kernels/convolution.h states them."""
    shape = step.windows
    inputs = math.prod(-(-w.reach // w.input_dilation) for w in shape.windows)
    outputs = math.prod(-(-w.output // w.input_dilation) for w in shape.windows)
    padded = workspace(4 * shape.batch * inputs * shape.input_channels)
    results = workspace(4 * shape.batch * outputs * shape.output_channels, aligned(padded.size))
    totals = workspace(results.size, results.offset + aligned(results.size))
    return dataclasses.replace(
        step, padded=padded, workspace=results, totals=totals if _has_long_sums(step) else None
    )


def _for_chain(step: ConvolutionChain, options: Options) -> ConvolutionChain:
    """As cc_consumer/native/kernels/convolution.h states them."""
    first, depthwise = step.links[0], step.links[1].windows
    down, across = depthwise.windows
    pixels = down.size * across.input + across.output + 1
    lines = _for_each_thread(pixels * depthwise.output_channels, options)
    # XLA may give the result the memory of the image, which it takes to be dead by then.
    is_copied = first.windows.needs_padding or first.lhs.overlaps(step.links[-1].result)
    padded = workspace(4 * first.windows.padded_count, lines.size) if is_copied else None
    return dataclasses.replace(step, padded=padded, workspace=lines)


def _for_windows(step: Windowed, is_long: bool) -> Windowed:
    """Room for the padded image and then for the totals of a long sum, each if it is needed."""
    is_padded = step.windows.needs_padding
    padded = workspace(step.result.width * step.windows.padded_count if is_padded else 0)
    totals = workspace(step.result.size, offset=padded.size)
    return dataclasses.replace(
        step, padded=padded if is_padded else None, totals=totals if is_long else None
    )
