"""Replaces XLA's kernel for pooling [batch, spatial..., channels] with the runtime's faster one."""

import math

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import windows
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Kernel, Pool, Step
from jax_to_ir.native.plan.windows import Window, WindowShape

# By the opcode of the function that reduces, and the value that it starts from.
_REDUCTIONS = {("add", 0.0): "sum", ("maximum", -math.inf): "max", ("minimum", math.inf): "min"}
# The runtime takes a vector of channels at a time.
_FEWEST_CHANNELS = 8


def route_pooling(plan: Plan) -> Plan:
    return plan.map_steps(Kernel, _route)


def _route(kernel: Kernel) -> Step:
    operation = kernel.origin.operation.wrapped("reduce-window")
    if not operation or len(kernel.arguments + kernel.results) != 3:
        return kernel
    image, start, result = kernel.arguments + kernel.results
    reduction = _reduction(operation, start)
    if not reduction or not 3 <= len(image.shape) <= 5 or not result.size:
        return kernel
    batch, *_, channels = image.shape
    axes = windows.of_operation(operation, image.shape, result.shape)
    whole = (Window(batch, batch), Window(channels, channels))
    if channels < _FEWEST_CHANNELS or not axes or (axes[0], axes[-1]) != whole:
        return kernel
    shape = WindowShape(batch, channels, channels, channels, axes[1:-1])
    return Pool(
        origin=kernel.origin, reduction=reduction, windows=shape, image=image, result=result
    )


def _reduction(operation: Operation, start: Buffer) -> str | None:
    is_f32 = all(o.is_row_major_f32 for o in (operation, *operation.operands))
    if not (operation.reducer and is_f32 and start.content):
        return None
    return _REDUCTIONS.get((operation.reducer, start.content.cast("f")[0]))
