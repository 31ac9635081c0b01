"""Makes the step for a convolution."""

import math
from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import windows
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.matmuls import merged_axes
from jax_to_ir.native.plan.steps import Convolution, MatmulShape, Origin, Strides, UnsupportedError
from jax_to_ir.native.plan.windows import WindowShape


def of_operation(
    origin: Origin, operation: Operation, image: Buffer, kernel: Buffer, result: Buffer
) -> Convolution:
    unsupported, axes = (
        UnsupportedError(f"this convolution of {result.dtype}"),
        operation.convolution,
    )
    if result.dtype not in ("f32", "f64") or len(image.shape) > 5:
        raise unsupported
    batch, *image_sizes, inputs = _sizes_in_memory(image, axes.image)
    terms = math.prod(_sizes_in_memory(kernel, axes.kernel)[:-1])
    _, *result_sizes, outputs = _sizes_in_memory(result, axes.output)
    spatial = windows.of_operation(operation, image_sizes, result_sizes)
    if spatial is None or axes.batch_groups != 1:
        raise unsupported
    groups, pixels = axes.feature_groups, batch * math.prod(result_sizes)
    filters, shape = outputs // groups, WindowShape(batch, inputs, outputs, groups, spatial)
    return Convolution(
        origin=origin,
        shape=MatmulShape(groups, pixels, filters, terms, rhs=Strides(filters, outputs, 1)),
        lhs=image,
        rhs=kernel,
        result=result,
        windows=shape,
        skips_padding=skips_padding(shape, kernel),
    )


def _sizes_in_memory(buffer: Buffer, axes: Sequence[int]) -> list[int]:
    """The sizes of `axes`, which must lie in that order."""
    merged_axes(buffer, axes)
    return [buffer.shape[axis] for axis in axes]


def skips_padding(shape: WindowShape, kernel: Buffer) -> bool:
    """Whether there may be a weight that is not finite, and jax.jit keeps it from the padding."""
    is_skipped = (shape.is_transposed and len(shape.windows) <= 2) or kernel.dtype == "f64"
    return is_skipped and not is_known_finite(kernel, kernel.width)


def is_known_finite(kernel: Buffer, width: int) -> bool:
    weights = kernel.content
    return bool(weights and np.isfinite(np.frombuffer(weights, f"f{width}")).all())
