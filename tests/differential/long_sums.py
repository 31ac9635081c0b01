"""Prints the error of each kind of sum over jax.jit's, for lengths from 10 to 20,000,000."""

import tempfile

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import judge, programs
from tests.support.driver import Driver

LENGTHS = [10, 40, 300, 5000, 100_000, 2_000_000, 20_000_000]


def convolve(x, w):
    groups = x.shape[-1] // w.shape[1]
    return lax.conv_general_dilated(x, w, [1], "VALID", None, None, ("NWC", "WIO", "NWC"), groups)


def pool(x):
    return lax.reduce_window(x, 0.0, lax.add, (1, x.shape[1] - 1, 1), (1, 1, 1), "VALID")


def pool_by_tiles(x):
    return lax.reduce_window(x, 0.0, lax.add, [len(x) // 2], [len(x) // 2], "VALID")


def complex_matmul(a, b):
    return lax.complex(a, a) @ lax.complex(b, b / 3)


def r_of_qr(a):
    return jnp.linalg.qr(a.at[::2, 0].multiply(2), "r")


# Each function, and the shapes of its operands for a sum of k terms.
SUMS = {
    "narrow matmul": (jnp.matmul, lambda k: [(2, k), (k, 2)]),
    "wide matmul": (jnp.matmul, lambda k: [(2, k), (k, 17)]),
    "matmul with a transpose": (lambda a, b: a @ b.T, lambda k: [(3, k), (3, k)]),
    "batched matmul": (jnp.matmul, lambda k: [(2, 2, k), (2, k, 2)]),
    "complex matmul": (complex_matmul, lambda k: [(2, k), (k, 2)]),
    "matrix times vector": (jnp.matmul, lambda k: [(3, k), (k,)]),
    "inner product": (jnp.vdot, lambda k: [(k,), (k,)]),
    "covariance": (jnp.cov, lambda k: [(3, k)]),
    "convolution": (convolve, lambda k: [(1, k + 2, 1), (k, 1, 2)]),
    "depthwise convolution": (convolve, lambda k: [(1, k + 1, 2), (k, 1, 2)]),
    "pooling": (pool, lambda k: [(1, k + 1, 8)]),
    "pooling by tiles": (pool_by_tiles, lambda k: [(2 * k + 1,)]),
    "sum": (jnp.sum, lambda k: [(k,)]),
    "sum of narrow rows": (lambda x: x.sum(0), lambda k: [(k, 3)]),
    "sum over separate axes": (lambda x: x.sum((0, 2)), lambda k: [(5, 3, k // 5)]),
    "sum of sums": (lambda x: x.sum(2).sum(0), lambda k: [(k // 10, 3, 10)]),
    "sum over a broadcast": (lambda x, y: (x[:, None] * y).sum(), lambda k: [(10,), (k // 10,)]),
    "QR": (r_of_qr, lambda k: [(k, 2)]),
}


def ratio(driver, name, lengths):
    """The largest, over these lengths and each kind of ordinary values."""
    fn, shapes_for = SUMS[name]
    shapes = [shapes_for(k) for k in lengths]
    example = [jax.ShapeDtypeStruct(shape, "f4") for group in shapes for shape in group]

    def every_length(operands):
        rest = iter(operands)
        return [fn(*(next(rest) for _ in group)) for group in shapes]

    def inputs(values, draw):
        rng = np.random.default_rng(draw)
        return [programs.random_array(rng, array.shape, "f4", values) for array in example]

    comparison = judge.Comparison(driver, every_length, example)
    # The covariance of equal values is 0, and all that is left of it is rounding.
    kinds = [kind for kind in programs.ORDINARY_VALUES if (name, kind) != ("covariance", "equal")]
    return max(comparison.ratio(lambda draw, v=values: inputs(v, draw)) for values in kinds)


def main():
    print("| terms |", " | ".join(f"{k:,}" for k in LENGTHS), "|\n|---|" + "---:|" * len(LENGTHS))
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory)
        for name in SUMS:
            ratios = [f"{ratio(driver, name, [k]):.2f}" for k in LENGTHS]
            print(f"| {name} | {' | '.join(ratios)} |", flush=True)
        driver.close()


if __name__ == "__main__":
    main()
