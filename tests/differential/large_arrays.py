"""Programs of fixed size that are large enough, and slow enough in XLA, for our own loops."""

import functools
import math

import jax
import jax.numpy as jnp
from jax import lax

from tests.differential import gradients, sizes, symbolic
from tests.differential.operations import Operation


def _seams(rng, xp, x, y, indices):
    """Sums of rolls and of windows of a pad, as stencils are written."""
    axes = [rng.randrange(x.ndim) for _ in range(rng.randint(1, 3))]
    around = xp.pad(x, [(rng.choice([0, 1, 3]), rng.choice([0, 2])) for _ in x.shape])
    starts = [rng.randint(0, whole - n) for whole, n in zip(around.shape, x.shape, strict=True)]
    window = around[tuple(slice(at, at + n) for at, n in zip(starts, x.shape, strict=True))]
    return window + sum(xp.roll(x, rng.choice([1, -1, 7]), axis) for axis in axes)


class ChainProgram(symbolic.ChainProgram):
    """The same steps at the bounds."""

    STEPS = [*symbolic.ChainProgram.STEPS, *[_seams] * 6]

    def __init__(self, seed):
        super().__init__(seed)
        self.dims = [self.bounds.get(dim, dim) for dim in self.dims]

    def _random_bounds(self, rng):
        return {"n": rng.choice([33, 140, 301]), "m": rng.choice([8, 17, 70]), "k": 12}

    def _sizes_to_try(self):
        return [self.bounds]

    def _export(self, driver):
        shapes = {"x": f"{self.dtype}[{','.join(map(str, self.dims))}]", "indices": "s32[12]"}
        return driver.export(lambda x, indices: self._run(jnp, x, indices), shapes)

    def _can_export(self, dtype):
        return True


def _shape(rng, rank):
    shape = sizes.shape(rng, rank, 60_000)
    shape[rng.randrange(rank)] *= -(-1100 // math.prod(shape))
    return shape


def function(rng):
    name, fn = rng.choice(
        [
            ("sin", lambda x, y: jnp.sin(3 * x) + y),
            ("cos", lambda x, y: jnp.cos(1e7 * x.astype("f4").round()) * y),
            ("tan", lambda x, y: jnp.tan(jnp.clip(x, -1, 1)) * y),
            ("atan2", jnp.arctan2),
            ("acos", lambda x, y: jnp.arccos(jnp.clip(x, -1, 1)) - jnp.arcsin(jnp.clip(y, -1, 1))),
            ("power", lambda x, y: jnp.abs(x) ** jnp.clip(y, 0, 3) + jnp.cbrt(x)),
            ("sum of sines", lambda x, y: (jnp.sin(x) * y).sum(-1)),
        ]
    )
    dtype = rng.choices(["float32", "float64", "bfloat16"], [8, 1, 1])[0]
    return Operation(name, fn, [_shape(rng, rng.randint(1, 3))] * 2, dtype)


def cumulative(rng):
    shape, fn = _shape(rng, rng.randint(1, 3)), rng.choice([lax.cumsum, lax.cumsum, lax.cummax])
    axis, reverse = rng.randrange(len(shape)), rng.random() < 0.3
    dtype = rng.choices(["float32", "float64", "int32"], [6, 1, 1])[0]
    description = f"{fn.__name__} along {axis}, {reverse=}"
    return Operation(
        description, lambda x: fn(x, axis, reverse), [shape], dtype, has_consistent_zeros=False
    )


def random_bits(rng):
    shape, seed = _shape(rng, rng.randint(1, 3)), rng.randrange(1 << 31)

    def fn(x):
        first, second = jax.random.split(jax.random.fold_in(jax.random.key(seed), x.ravel()[0]))
        return x ^ jax.random.bits(first, shape, "u4"), jax.random.bernoulli(second, 0.25, shape)

    return Operation("random bits", fn, [shape], "uint32")


def pooling_gradient(rng):
    size, stride, padding = rng.randint(2, 3), rng.randint(1, 3), rng.choice(["SAME", "VALID"])
    shape = [rng.randint(1, 3), *(sizes.size(rng, 33, 12) for _ in "hw"), sizes.size(rng, 64, 12)]

    def loss(x):
        windows = (1, size, size, 1), (1, stride, stride, 1)
        return (lax.reduce_window(x, -math.inf, lax.max, *windows, padding) ** 2).sum()

    description = f"the gradient of {padding} pooling of {size} by {stride}"
    return Operation(description, jax.grad(loss), [shape], has_consistent_zeros=False)


def search(rng):
    side, queries = rng.choice(["left", "right"]), _shape(rng, rng.randint(1, 2))
    return Operation(
        f"searchsorted from the {side}",
        lambda table, x: jnp.searchsorted(jnp.sort(table), x, side),
        [[sizes.size(rng, 3000, 2)], queries],
    )


def integer_division(rng):
    dtype, shift = rng.choice(["int32", "uint32", "int8", "int16"]), rng.choice([0, 5, 7, 30])

    def fn(x, y):
        return x % 7, x // 3, lax.div(x, y >> shift), lax.rem(x, y >> shift), jnp.roll(x % y, 1)

    return Operation(f"division after a shift by {shift}", fn, [_shape(rng, 2)] * 2, dtype)


def short_rows(rng):
    fn = rng.choice([jax.nn.logsumexp, jax.nn.log_softmax])
    shape = [sizes.size(rng, 3000, 300), sizes.size(rng, 12, 3)]
    return Operation(fn.__name__, lambda x: fn(x, -1), [shape], has_consistent_zeros=False)


def many_rows_of_bytes(rng):
    m, n, k = sizes.size(rng, 300, 72), sizes.size(rng, 100, 16), sizes.size(rng, 2000, 16)
    fn = functools.partial(jnp.matmul, preferred_element_type=jnp.int32)
    dtype = rng.choice(["int8", "uint8"])
    return Operation("matmul of bytes", fn, [[m, k], [k, n]], dtype, chance_of_weights=1)


KINDS = [function, function, function, cumulative, cumulative, random_bits, pooling_gradient]
KINDS += [search, integer_division, short_rows, many_rows_of_bytes, *gradients.KINDS]
