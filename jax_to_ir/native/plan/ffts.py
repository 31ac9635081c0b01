"""Makes the step for an FFT: chooses how to transform each axis, and computes its tables."""

import functools
import math
from typing import Any

import numpy as np

from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan.buffers import Buffer, constant
from jax_to_ir.native.plan.steps import Fft, FftAxis, FftPlan, Origin

Array = np.ndarray[Any, Any]

# kMaxRadix of kernels/microkernels/fft.h, beyond which Bluestein's algorithm is faster.
_MAX_RADIX = 61
# Several lines at once fill the vectors, unless they are this few or overflow the cache.
_LEAST_LINES, _MOST_ROWS = 4, 2048
# As many as the widest vector holds.
_LINES_AT_ONCE = 8
# A shorter line is not worth cutting into a matrix.
_LEAST_MATRIX = 32


def of_arrays(
    origin: Origin, kind: str, lengths: tuple[int, ...], source: Buffer, result: Buffer
) -> Fft:
    dtype = "c128" if source.dtype in ("f64", "c128") else "c64"
    batch = math.prod(source.shape[: -len(lengths)])
    *outer, last = (1, 1, *lengths)[-3:]
    is_real = kind in ("rfft", "irfft")
    is_halved = is_real and last % 2 == 0
    width = last // 2 + 1 if is_real else last
    rows = batch * math.prod(outer)
    return Fft(
        origin=origin,
        kind=kind,
        batch=batch,
        axes=(
            _axis(outer[0], outer[1] * width, dtype),
            _axis(outer[1], width, dtype),
            _axis(last // 2 if is_halved else last, most(rows), dtype),
        ),
        real_roots=_table(_turns(np.arange(last // 4 + 1), last), dtype) if is_halved else None,
        source=source,
        result=result,
    )


@functools.lru_cache(maxsize=16)
def _axis(length: int, lines: int, dtype: str) -> FftAxis:
    at_once = min(lines, _LINES_AT_ONCE) if length <= _MOST_ROWS else 1
    if _is_product_of_primes_up_to(_MAX_RADIX, length):
        return FftAxis(length, at_once, _plan(length, lines, dtype))
    size = 2 * length - 1
    size += -size % 4
    while not _is_product_of_primes_up_to(7, size):
        size += 4
    chirp = _turns(np.arange(length) ** 2 % (2 * length), 2 * length)
    wrapped = np.concatenate([chirp, np.zeros(size - 2 * length + 1), chirp[:0:-1]]).conj()
    # Dividing here, and not after the inverse transform, keeps large values from overflowing.
    tables = _table(chirp, dtype), _table(np.fft.fft(wrapped) / size, dtype)
    return FftAxis(length, at_once, _plan(size, at_once, dtype), *tables)


def _plan(length: int, lines: int, dtype: str) -> FftPlan:
    columns = 1
    if length >= _LEAST_MATRIX and (lines < _LEAST_LINES or length > _MOST_ROWS):
        divisors = [n for n in range(1, math.isqrt(length) + 1) if length % n == 0]
        columns = min(divisors, key=lambda n: (_vectors_of_work(n, length // n), -n))
    rows = length // columns
    if columns == 1:
        return FftPlan(rows, 1, _roots(rows, dtype))
    twiddles = _turns(np.outer(np.arange(rows), np.arange(columns)), length)
    return FftPlan(
        rows, columns, _roots(rows, dtype), _roots(columns, dtype), _table(twiddles, dtype)
    )


def _vectors_of_work(columns: int, rows: int) -> float:
    """A vector holds about four lines, and is less use once a line overflows the cache."""
    work = -(-columns // 4) * rows + -(-rows // 4) * columns
    return work * math.pow(max(1, rows / 256), 0.25)


def _is_product_of_primes_up_to(largest: int, number: int) -> bool:
    for factor in range(2, largest + 1):
        while number > 1 and number % factor == 0:
            number //= factor
    return number <= 1


def _turns(numerators: Array, denominator: int) -> Array:
    """exp(-2πi n / d), in long double so that the host's vector instructions cannot change it."""
    angles = numerators.astype(np.longdouble) * (-8 * np.arctan(np.longdouble(1)) / denominator)
    turns: Array = np.cos(angles) + 1j * np.sin(angles)
    return turns


def _roots(length: int, dtype: str) -> Buffer:
    return _table(_turns(np.arange(length), max(length, 1)), dtype)


def _table(values: Array, dtype: str) -> Buffer:
    data = values.astype(np.complex64 if dtype == "c64" else np.complex128).tobytes()
    return constant(data, dtype, (values.size,))
