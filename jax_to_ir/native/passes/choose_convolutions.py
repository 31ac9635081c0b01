"""Chooses a faster algorithm than the direct one for the convolutions that have one."""

import dataclasses
import math

import numpy as np

from jax_to_ir.native.graph.sizes import is_symbolic, least, most
from jax_to_ir.native.plan.buffers import Buffer, prepared
from jax_to_ir.native.plan.convolutions import is_known_finite
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Convolution, CountNonzero
from jax_to_ir.native.settings import Options

# Both take the channels a vector at a time, and the widest has this many.
_LEAST_CHANNELS = 16
# Transforming the kernel costs as much as multiplying a few tiles by it.
_LEAST_TILES = 12
# Winograd's blocks: the 16 matrices of each side fit the second-level cache together.
_TILES, _DEPTH, _COLUMNS = 60, 64, 64


def choose_convolutions(plan: Plan) -> Plan:
    on_loading: dict[Buffer, CountNonzero] = {}

    def choose(step: Convolution) -> Convolution:
        chosen = _choose(step, plan.options)
        if chosen.algorithm != "winograd":
            return chosen
        # Winograd's algorithm leaves out what a zero weight multiplies only up to rounding. The
        # results of a masked or a sparse kernel would depend on pixels that it does not read.
        if step.rhs.content is not None:
            nonzero = np.count_nonzero(np.frombuffer(step.rhs.content, np.float32))
            return chosen if nonzero == step.shape.k * step.shape.n else step
        count = CountNonzero(origin=step.origin, source=step.rhs, result=prepared(8))
        count = on_loading.setdefault(step.rhs, count)
        return dataclasses.replace(chosen, nonzero_weights=count.result)

    return plan.map_steps(Convolution, choose).with_preparation(on_loading.values())


def _choose(step: Convolution, options: Options) -> Convolution:
    shape = step.windows
    if (
        step.result.dtype != "f32"
        or not step.result.size
        or not least(step.lhs.used)
        or is_symbolic(step.shape.k, step.shape.n)
    ):
        return step
    if shape.is_transposed and not options.target.is_bare_metal:
        # Otherwise an infinite weight would have to give NaN where it meets an inserted zero.
        may_skip_zeros = step.skips_padding or is_known_finite(step.rhs, step.result.width)
        return dataclasses.replace(step, algorithm="phases") if may_skip_zeros else step
    if not all(w.dilation == w.input_dilation == 1 for w in shape.windows):
        return step
    if shape.input_channels < _LEAST_CHANNELS or not 1 <= len(shape.windows) <= 2:
        return step
    across = shape.windows[-1]
    if step.is_depthwise:
        fits = across.size in (3, 5, 7) and across.stride <= 2 and shape.windows[0].size <= 7
        return dataclasses.replace(step, algorithm="sliding") if fits else step

    tiles = most(shape.batch * math.prod(-(-window.output // 2) for window in shape.windows))
    is_faster = (
        [(window.size, window.stride) for window in shape.windows] == [(3, 1)] * 2
        and shape.groups == 1
        and shape.output_channels >= _LEAST_CHANNELS
        and tiles >= _LEAST_TILES
        and 16 * tiles < 0.7 * 9 * most(step.shape.m)
    )
    has_panels = step.is_packed and not step.narrow
    if (
        not (is_faster and has_panels and options.settings.choice("winograd"))
        or options.target.is_bare_metal
    ):
        return step
    blocks = (min(tiles, _TILES), min(shape.input_channels, _DEPTH), _COLUMNS)
    return dataclasses.replace(step, algorithm="winograd", winograd_blocks=blocks)
