"""Restates the gradient of a convolution's kernel so that it reads its arrays where they lie.

JAX writes it as a convolution that takes the batch for channels, and the channels for a batch. Here
it has one channel. The batch is a spatial axis, and the channels are part of the last one."""

import dataclasses

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.operations import ConvolutionAxes, Operation, WindowAxis

# The runtime adds the terms of one line at a time.
_LEAST_LINE = 4


def without_transposes(gradient: Operation) -> Operation:
    """Its result has the same elements in the same order. Any other convolution stays as it is."""
    axes, (image, cotangent) = gradient.convolution, gradient.operands
    last = len(gradient.shape) - 1
    spatial = tuple(range(1, last))
    expected = ConvolutionAxes(
        image=(last, *spatial, 0),
        output=(last - 1, *range(last - 1), last),
        kernel=(*spatial, 0, last),
    )
    if axes != expected or len(spatial) not in (1, 2) or gradient.touches_symbolic:
        return gradient
    *others, line = gradient.window
    if line.stride > 1 or line.size < _LEAST_LINE or line.input_dilation > 1 or line.is_reversed:
        return gradient
    (batch, *_, width, channels), (*taps, _, filters) = image.shape, gradient.shape
    of_channels = dataclasses.replace(
        line,
        padding=line.padding * channels,
        padding_after=line.padding_after * channels,
        dilation=line.dilation * channels,
    )
    in_order = tuple(range(last + 2))
    return gradient.but(
        **build.row_major(
            gradient.dtype, (1, 1, *taps[:-1], taps[-1] * channels, filters)
        )._asdict(),
        operands=(
            build.reshaped(image, (1, *image.shape[:-2], width * channels, 1)),
            build.reshaped(cotangent, (*cotangent.shape[:-1], 1, filters)),
        ),
        window=(WindowAxis(batch), *others, of_channels),
        convolution=ConvolutionAxes(in_order, in_order, in_order),
    )
