"""Builds small plans by hand."""

import dataclasses
import itertools
import math

import numpy as np

from jax_to_ir.native.graph.operations import ConvolutionAxes, DotAxes, Operation, WindowAxis
from jax_to_ir.native.plan import buffers, convolutions, matmuls, steps
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.settings import Options
from jax_to_ir.signature.dtypes import bits_of

_DTYPES = {"f32": "f4", "f64": "f8", "s32": "i4", "s8": "i1", "u8": "u1", "c64": "c8"}
_NUMBERS = itertools.count()


def array(*shape, dtype="f32"):
    """In an allocation of its own."""
    size = math.prod(shape) * bits_of(dtype) // 8
    allocation = buffers.Allocation(next(_NUMBERS), size)
    return buffers.Buffer(allocation, 0, size, dtype, shape, tuple(range(len(shape))))


def constant(values, dtype="f32"):
    values = np.asarray(values, _DTYPES[dtype])
    return buffers.constant(values.tobytes(), dtype, values.shape)


def counting(*shape, dtype="f32"):
    """A constant that holds 1, 2, 3 and so on."""
    return constant(np.arange(1, math.prod(shape) + 1).reshape(shape), dtype)


def operation(opcode, *operands, shape=(), dtype="f32", **fields):
    fields = {"major_to_minor": tuple(range(len(shape))), **fields}
    return Operation(
        f"{opcode}.{next(_NUMBERS)}", opcode, dtype, shape, operands=operands, **fields
    )


def parameters(*arrays):
    return [
        operation("parameter", shape=a.shape, dtype=a.dtype, parameter=number)
        for number, a in enumerate(arrays)
    ]


def computation(root):
    """`root` and all that it reads, with the root last."""
    inner = (each for operand in root.operands for each in computation(operand))
    return tuple(dict.fromkeys([*inner, root]))


def kernel(of, arguments, result):
    return steps.Kernel(
        origin=steps.Origin(of), symbol="symbol", arguments=tuple(arguments), results=(result,)
    )


def fusion_kernel(root, arguments, result, operands=None):
    operands = operands or parameters(*arguments)
    return kernel(
        operation("fusion", *operands, computations=(computation(root),)), arguments, result
    )


def dot_kernel(lhs, rhs):
    dot = operation("dot", dot=DotAxes(lhs_contracting=(1,), rhs_contracting=(0,)))
    return kernel(dot, [lhs, rhs], array(lhs.shape[0], rhs.shape[1], dtype=lhs.dtype))


def matmul(lhs, rhs):
    dot = dot_kernel(lhs, rhs)
    return matmuls.of_dot(dot.origin, lhs, rhs, *dot.results)


def convolution_kernel(image, weights, padding=0, groups=1):
    """Of [batch, width, channels] with [taps, channels / groups, filters]."""
    (batch, width, _), (taps, _, filters) = image.shape, weights.shape
    root = operation(
        "convolution",
        *parameters(image, weights),
        convolution=ConvolutionAxes((0, 1, 2), (0, 1, 2), (0, 1, 2), groups),
        window=(WindowAxis(taps, padding=padding),),
    )
    result = array(batch, width + 2 * padding - taps + 1, filters, dtype=image.dtype)
    return fusion_kernel(root, [image, weights], result)


def convolution(image, weights, **options):
    wrapper = convolution_kernel(image, weights, **options)
    root = wrapper.origin.operation.wrapped("convolution")
    return convolutions.of_operation(steps.Origin(root), root, image, weights, *wrapper.results)


def in_memory_of(other, buffer):
    return dataclasses.replace(buffer, storage=other.storage, offset=other.offset)


def after(run_pass, *sequence, **options):
    """The steps that a pass makes of these."""
    (entry,) = run_pass(Plan(Options(**options), (EntryPoint(steps=sequence),))).entry_points
    return list(entry.steps)
