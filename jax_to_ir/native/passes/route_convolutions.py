"""Replaces XLA's kernel for an f64 convolution with the runtime's, where it has many terms.

XLA's kernel adds them all in a row, which rounds more than jax.jit does."""

from jax_to_ir.native.passes.summation import run_length
from jax_to_ir.native.plan import convolutions
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Kernel, Step, UnsupportedError


def route_convolutions(plan: Plan) -> Plan:
    return plan.map_steps(Kernel, _route)


def _route(kernel: Kernel) -> Step:
    operation = kernel.origin.operation.wrapped("convolution")
    arrays = kernel.arguments + kernel.results
    if not operation or [array.dtype for array in arrays] != ["f64"] * 3:
        return kernel
    try:
        convolution = convolutions.of_operation(kernel.origin, operation, *arrays)
    except UnsupportedError:
        return kernel
    return convolution if convolution.shape.k > run_length(1) else kernel
