"""Cholesky, LU and triangular solves of small real matrices, with LAPACK's conventions."""

from collections.abc import Mapping

import numpy as np

from jax_to_ir.native.straight_line.scalars import Array, Scalars, UnsuitableError

# The most rows that each takes outside lanes. Exchanging rows by selects makes LU the longest.
MOST_ROWS = {"potrf": 12, "trsm": 12, "getrf": 6}


def results_of(
    scalars: Scalars, routine: str, options: Mapping[str, str], dtype: str, arguments: list[Array]
) -> list[Array]:
    """All the matrices of a batch are taken together, along the first axes."""
    matrix = arguments[0]
    if not all(each.size for each in arguments):
        raise UnsuitableError
    if routine == "getrf":
        return _lu(scalars, matrix.copy(), dtype)
    is_lower = options["uplo"] == "L"
    if routine == "potrf":
        factor, info = _cholesky(scalars, (matrix if is_lower else matrix.mT).copy(), dtype)
        return [factor if is_lower else factor.mT, info]
    # X A = B is Aᵀ Xᵀ = Bᵀ, and an upper triangular system is a lower one, read from its end.
    is_left, sides = options["side"] == "L", arguments[1].copy()
    solution = sides if is_left else sides.mT
    if (options["trans_x"] != "N") == is_left:
        matrix, is_lower = matrix.mT, not is_lower
    if not is_lower:
        matrix, solution = matrix[..., ::-1, ::-1], solution[..., ::-1, :]
    for j in range(matrix.shape[-1]):
        if options["diag"] != "U":
            # As in OpenBLAS. The divisions then wait neither for the solution nor for each other.
            inverse = scalars.apply("divide", scalars.constant(1, dtype), matrix[..., j, j, None])
            solution[..., j, :] = scalars.apply("multiply", solution[..., j, :], inverse)
        below = solution[..., j + 1 :, :]
        _subtract_outer_product(scalars, below, matrix[..., j + 1 :, j], solution[..., j, :])
    return [sides]


def _subtract_outer_product(scalars: Scalars, block: Array, column: Array, row: Array) -> None:
    products = scalars.apply("multiply", column[..., :, None], row[..., None, :])
    block[...] = scalars.apply("subtract", block, products)


def _note_failure(scalars: Scalars, info: Array, has_failed: Array, j: int) -> Array:
    is_first = scalars.apply(
        "and", has_failed, scalars.compare(info, "EQ", scalars.constant(0, "s32"))
    )
    return scalars.apply("select", is_first, scalars.constant(j + 1, "s32"), info)


def _cholesky(scalars: Scalars, a: Array, dtype: str) -> tuple[Array, Array]:
    info = np.full(a.shape[:-2], scalars.constant(0, "s32"))
    for j in range(a.shape[-1]):
        # As in OpenBLAS, a NaN is no failure.
        has_failed = scalars.compare(a[..., j, j], "LE", scalars.constant(0, dtype))
        info = _note_failure(scalars, info, has_failed, j)
        a[..., j, j] = scalars.apply("sqrt", a[..., j, j])
        a[..., j + 1 :, j] = scalars.apply("divide", a[..., j + 1 :, j], a[..., j, j, None])
        for k in range(j + 1, a.shape[-1]):
            _subtract_outer_product(
                scalars, a[..., k:, k : k + 1], a[..., k:, j], a[..., k : k + 1, j]
            )
    return a, info


def _lu(scalars: Scalars, a: Array, dtype: str) -> list[Array]:
    rows, columns = a.shape[-2:]
    info = np.full(a.shape[:-2], scalars.constant(0, "s32"))
    pivots = np.zeros((*a.shape[:-2], min(rows, columns)), int)
    for j in range(min(rows, columns)):
        pivot, largest = (
            np.asarray(scalars.constant(j + 1, "s32")),
            scalars.apply("abs", a[..., j, j]),
        )
        for i in range(j + 1, rows):
            size = scalars.apply("abs", a[..., i, j])
            is_larger = scalars.compare(size, "GT", largest)
            pivot = scalars.apply("select", is_larger, scalars.constant(i + 1, "s32"), pivot)
            largest = scalars.apply("select", is_larger, size, largest)
        pivots[..., j], top = pivot, a[..., j, :].copy()
        for i in range(j + 1, rows):
            is_pivot = scalars.compare(pivot, "EQ", scalars.constant(i + 1, "s32"))[..., None]
            a[..., j, :] = scalars.apply("select", is_pivot, a[..., i, :], a[..., j, :])
            a[..., i, :] = scalars.apply("select", is_pivot, top, a[..., i, :])
        is_zero = scalars.compare(a[..., j, j], "EQ", scalars.constant(0, dtype))
        info = _note_failure(scalars, info, is_zero, j)
        divisor = scalars.apply("select", is_zero, scalars.constant(1, dtype), a[..., j, j])
        a[..., j + 1 :, j] = scalars.apply("divide", a[..., j + 1 :, j], divisor[..., None])
        _subtract_outer_product(
            scalars, a[..., j + 1 :, j + 1 :], a[..., j + 1 :, j], a[..., j, j + 1 :]
        )
    return [a, pivots, info]
