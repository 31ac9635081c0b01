"""Makes the steps for matmuls whose buffers are known."""

from collections.abc import Sequence

from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.steps import (
    RUNTIME_DTYPES,
    Int8Matmul,
    Matmul,
    MatmulShape,
    Origin,
    Strides,
    UnsupportedError,
)


def merged_axes(buffer: Buffer, *groups: Sequence[int]) -> list[tuple[int, int]]:
    """The size and stride of each group of axes, as one axis."""
    merged = [buffer.merged(axes) for axes in groups]
    if None in merged:
        raise UnsupportedError("an operand in this layout")
    return list(filter(None, merged))


def of_dot(origin: Origin, lhs: Buffer, rhs: Buffer, result: Buffer) -> Matmul:
    if not lhs.dtype == rhs.dtype == result.dtype:
        raise UnsupportedError("a matmul of mixed types")
    if result.dtype not in RUNTIME_DTYPES:
        raise UnsupportedError(f"a matmul of {result.dtype}")
    dot = origin.operation.dot
    rows = [i for i in range(len(lhs.shape)) if i not in dot.lhs_batch + dot.lhs_contracting]
    columns = [i for i in range(len(rhs.shape)) if i not in dot.rhs_batch + dot.rhs_contracting]
    axes, rows_start = range(len(result.shape)), len(dot.lhs_batch)
    rows_end = rows_start + len(rows)
    sides = (
        merged_axes(lhs, dot.lhs_batch, rows, dot.lhs_contracting),
        merged_axes(rhs, dot.rhs_batch, dot.rhs_contracting, columns),
        merged_axes(result, axes[:rows_start], axes[rows_start:rows_end], axes[rows_end:]),
    )
    (batch, _), (m, _), (n, _) = sides[2]
    k, _ = sides[0][2]
    strides = (Strides(*(stride for _, stride in side)) for side in sides)
    shape = MatmulShape(batch, m, n, k, *strides)
    return Matmul(origin=origin, shape=shape, lhs=lhs, rhs=rhs, result=result)


def of_bytes(
    origin: Origin, rhs_is_transposed: bool, lhs: Buffer, rhs: Buffer, result: Buffer
) -> Int8Matmul:
    (m, n), quads = result.shape, -(-lhs.shape[1] // 4)
    rhs_strides = Strides(0, 1, quads) if rhs_is_transposed else Strides(0, n, 1)
    return Int8Matmul(
        origin=origin,
        shape=MatmulShape(1, m, n, quads, Strides(0, quads, 1), rhs_strides, Strides(0, n, 1)),
        lhs=lhs,
        rhs=rhs,
        result=result,
        rhs_is_transposed=rhs_is_transposed,
        rhs_is_signed=rhs.dtype == "s8",
    )
