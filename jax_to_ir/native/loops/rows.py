"""Describes the read or the write of a few rows, as `scan` makes them, for straight-line code.

Where only the first axis is symbolic, the rows lie just as in an array of the largest size."""

import dataclasses
import functools

from jax_to_ir.native.fusion.runtime_calls import Arguments
from jax_to_ir.native.graph import build, sizes, slices
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.buffers import Buffer, Region


def at_fixed_size(root: Operation, arguments: Arguments, result: Buffer) -> steps.FixedForm | None:
    """`root` overwrites its first operand if it is an update."""
    if root.opcode not in ("dynamic-slice", "dynamic-update-slice") or not root.operands[0].shape:
        return None
    is_update = root.opcode == "dynamic-update-slice"
    operands = root.operands[: 2 + is_update]
    (length, *row), block = operands[0].shape, operands[1].shape if is_update else root.shape
    factors = list(length.factors()) if isinstance(length, sizes.Size) else []
    if (
        sizes.is_symbolic(*block)
        or list(block[1:]) != row
        or not factors
        or any(f.operands for f in factors)
    ):
        return None
    stored = list(map(slices.before_reshapes, operands))
    if operands[-1].dtype != "s32" or not all(each in arguments.values for each in stored):
        return None
    buffers = [
        _shaped(arguments.add(each), like.shape)
        for each, like in zip(stored, operands, strict=True)
    ]
    count = 1 + max(factor.index for factor in factors)
    buffers.append(Buffer(Region("sizes"), 0, 8 * count, "s64", (count,), (0,)))

    def function(array: Operation, *others: Operation) -> Operation:
        *values, start, dimensions = others
        last = _value_of(length - block[0], dimensions)
        starts = slices.scalars([build.apply("minimum", start, last), *[0] * len(row)])
        if is_update:
            return build.operation(root.opcode, array.type, array, *values, *starts)
        return slices.block_of(array, starts, block)

    body = build.function(function, *(build.row_major(each.dtype, each.shape) for each in buffers))
    operation = build.operation("fusion", body[-1].type, computations=(body,))
    return steps.FixedForm(operation, tuple(buffers), _shaped(result, root.shape), is_update)


def _shaped(buffer: Buffer, shape: tuple[int, ...]) -> Buffer:
    largest = tuple(map(sizes.most, shape))
    return dataclasses.replace(buffer, shape=largest, major_to_minor=tuple(range(len(shape))))


def _value_of(size: int, dimensions: Operation) -> Operation:
    def of_factor(factor: sizes.Factor) -> Operation:
        return build.converted(
            build.reshaped(slices.Pick(dimensions, 0, factor.index).built(), ()), "s32"
        )

    multiply, add = (functools.partial(build.apply, opcode) for opcode in ("multiply", "add"))
    terms = sizes.terms_of(size).items()
    return functools.reduce(
        add,
        (
            functools.reduce(multiply, map(of_factor, each), build.constant(c, "s32"))
            for each, c in terms
        ),
    )
