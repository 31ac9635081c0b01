"""Functions of arrays with symbolic dimensions, by the kind of operation that they exercise."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

BOUNDS = {"b": 5, "m": 70, "n": 300}
RNG = np.random.default_rng(0)


@dataclasses.dataclass
class Case:
    fn: Callable
    shapes: dict
    constraints: list


CASES = {}


def case(*constraints, **shapes):
    def register(fn):
        used = (
            name for name in BOUNDS if any(name in s.partition("[")[2] for s in shapes.values())
        )
        bounds = [f"{name} <= {BOUNDS[name]}" for name in used]
        CASES[fn.__name__] = Case(fn, shapes, [*bounds, *constraints])
        return fn

    return register


def weights(*shape):
    return (RNG.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


W, V, SMALL, TABLE = weights(32, 96), weights(96, 32), weights(3, 3), weights(50, 32)
KERNEL, DEPTHWISE, KERNEL_2D = weights(3, 32, 24), weights(5, 1, 32), weights(3, 3, 16, 16)


@case(x="f32[n,3]", y="f32[n]")
def elementwise(x, y):
    z = jnp.tanh(x) * y[:, None] + jnp.sin(x) - jnp.exp(-x * x) / (1 + jnp.abs(y))[:, None]
    rare = jnp.arctan2(y, 2.0) + jnp.abs(y) ** 1.5 + jax.scipy.special.erf(y) + jnp.sinh(y)
    return (
        z,
        jnp.where(y > 0, jnp.sqrt(y), jnp.floor(y)),
        jax.nn.sigmoid(y),
        jnp.clip(x, -1, 1),
        rare,
    )


@case(i="s32[n]", j="s32[n]", small="u8[n,m]")
def integers(i, j, small):
    bits = lax.population_count(i) + lax.clz(j) + (i << (j & 7)) + jnp.sign(i)
    return i // j, lax.rem(i, j), i // 7, bits, small * 3 + 1, small > 4, small.astype(jnp.float32)


@case(x="bf16[n,5]", h="f16[n]")
def narrow_floats(x, h):
    return x * x + x, x.astype(jnp.float32).sum(0), h * h, h.astype(jnp.float32), x.max(0)


@case(x="f32[n]", y="f32[n]")
def complex_numbers(x, y):
    z = lax.complex(x, y)
    return jnp.abs(z * z + 1), jnp.exp(z)[::-1], z.sum(), z.conj().imag


@case(x="f32[n,m]")
def reductions(x):
    sums = x.sum(), x.sum(0), x.sum(1), x.mean(0), x.var(1)
    return *sums, x.max(0), x.min(1), x.argmax(0), x.argmin(), (x > 0).sum(), (x > 2).any(1)


@case(x="f32[n,m]")
def products_and_searches(x):
    return jnp.prod(1 + x / 99, 1), jnp.searchsorted(np.sort(TABLE[:, 0]), x)


@case(x="f32[b,n,m]")
def reductions_over_separate_axes(x):
    return (
        x.sum((0, 2)),
        x.max((0, 2)),
        jax.nn.logsumexp(x, 1),
        jax.nn.softmax(x),
        jax.nn.softmax(x, 1),
    )


@case(x="f32[b,n,32]", points="f32[m,3]", v="f32[n]")
def matmuls(x, points, v):
    hidden = jax.nn.gelu(x @ W + W[0]) @ V + x
    return hidden, points @ SMALL, points.T @ points, v @ x, x @ x.mT + v, v @ v, x.mT @ x


@case(i="s8[n,64]", j="s32[n,m]")
def integer_matmuls(i, j):
    table = (W.T[:64] * 300).astype(np.int8)
    return jnp.dot(i, table, preferred_element_type=jnp.int32), j.T @ j


@case(q="f32[b,m,4,16]", k="f32[b,n,2,16]", v="f32[b,n,2,16]", keep="pred[b,n]")
def attention(q, k, v, keep):
    masked = jax.nn.dot_product_attention(q, k, v, mask=keep[:, None, None, :])
    return masked, jax.nn.dot_product_attention(k, k, v, is_causal=True)


def _convolve(x, kernel, stride=1, padding="SAME", **options):
    spatial = "HW"[4 - x.ndim :]
    numbers = (f"N{spatial}C", f"{spatial}IO", f"N{spatial}C")
    strides = (stride,) * len(spatial)
    return lax.conv_general_dilated(
        x, kernel, strides, padding, dimension_numbers=numbers, **options
    )


@case("n >= 3", x="f32[b,n,32]")
def convolutions(x):
    return (
        jax.nn.relu(_convolve(x, KERNEL)),
        _convolve(x, KERNEL, 2),
        _convolve(x, KERNEL, 2, "VALID"),
        _convolve(x, DEPTHWISE, feature_group_count=32),
        _convolve(x, KERNEL, 1, [(2, 1)], lhs_dilation=(2,)),
        _convolve((x * 9).astype(jnp.int32), (KERNEL * 50).astype(np.int32)),
    )


@case("n >= 2", "m >= 2", x="f32[1,n,m,16]")
def images(x):
    y = _convolve(x, KERNEL_2D)
    window = (1, 2, 2, 1)
    pooled = lax.reduce_window(y, -jnp.inf, lax.max, window, window, "VALID")
    return pooled, lax.reduce_window(y, 0.0, lax.add, (1, 3, 3, 1), window, "SAME")


@case(x="f32[n,6]", y="f32[m,6]")
def reshapes(x, y):
    pairs = (x[:, None] - y).reshape(-1, 6)
    turned = x.T.reshape(-1, 2, 3) * 2
    return pairs, turned, x.reshape(2, -1).T, pairs.reshape(x.shape[0], -1)[:, ::2], x.ravel()


@case("n % 4 == 0", x="f32[n]", y="f32[2*m+1]")
def derived_sizes(x, y):
    return x.reshape(-1, 4).sum(1), y[1:].reshape(-1, 2) * y[0], jnp.outer(x, y).ravel()


@case(x="f32[n,4]", y="f32[m,4]")
def concatenations(x, y):
    both = jnp.concatenate([x, jnp.ones((2, 4)), y * 2])
    return (
        both,
        jnp.concatenate([x, -x], 1),
        jnp.stack([y, y + 1], -1),
        jnp.tile(y, (3, 2)),
        both.sum(0),
    )


@case(x="f32[n,5]", at="s32[]")
def slices(x, at):
    row = lax.dynamic_index_in_dim(x, at)
    updated = lax.dynamic_update_slice_in_dim(x, row * 2, at + 1, 0)
    halves = x[: x.shape[0] // 2], x[-3:], x[:10], x[::3, 1:4]
    return x[1:] - x[:-1], x[-1], x[::-1, ::-1], row, updated, jnp.roll(x, at, 0), *halves


@case(x="f32[n,m]")
def pads(x):
    grown = jnp.pad(x, ((2, 1), (0, x.shape[0])), constant_values=7)
    filled = jnp.pad(x, ((0, BOUNDS["n"] - x.shape[0]), (0, 0)))
    return (
        grown,
        filled,
        lax.pad(x, 1.0, [(-1, 2, 1), (1, -1, 2)]),
        jnp.pad(x, 1, "edge"),
        jnp.tril(x),
    )


@case(x="f32[n,8]", i="s32[m]")
def gathers(x, i):
    along = jnp.take_along_axis(x, jnp.abs(i)[None, :] % 8, 1)
    return x[i], jnp.asarray(TABLE)[i], x[i, i % 8], jnp.take(x, i, 0, fill_value=3), along, x[i].T


@case(x="f32[n,8]", i="s32[m]", u="f32[m,8]")
def scatters(x, i, u):
    segments = jax.ops.segment_sum(u, i, x.shape[0])
    counts = jnp.zeros(10, jnp.int32).at[i].add(1)
    return (
        segments,
        counts,
        x.at[i].max(u),
        x.at[0].set(1.0),
        x.at[i, 2].mul(2.0),
        x.at[:, 1].add(x[:, 0]),
    )


@case("n >= 3", x="f32[n]", y="f32[b,n]", i="s32[n]")
def sorts(x, y, i):
    ranks = jnp.argsort(y), jnp.sort(y, 0), jnp.lexsort((x, i))
    return jnp.sort(x), *ranks, lax.top_k(y, 3), lax.top_k(i, 2), jnp.median(x)


@case(x="f32[n,m]", i="s32[n]")
def cumulative_sums(x, i):
    return (
        x.cumsum(0),
        x.cumsum(1),
        lax.cummax(x, 1, reverse=True),
        i.cumsum(),
        lax.cumlogsumexp(x[:, 0]),
    )


@case(x="f32[n,32]", h="f32[32]")
def scans(x, h):
    def cell(h, x):
        h = jnp.tanh((h + x) @ W @ V)
        return h, (h, h.sum())

    smooth = lax.scan(lambda s, x: (0.9 * s + x,) * 2, 0.0, x[:, 0], reverse=True)
    return lax.scan(cell, h, x), smooth


@case(x="f32[n,3]", flag="pred[]")
def control_flow(x, flag):
    smoothed = lax.fori_loop(0, 5, lambda i, y: y * 0.5 + y.mean(0) + i, x)
    halved = lax.while_loop(lambda y: jnp.abs(y).max() > 0.3, lambda y: y[::-1] / 2, x)
    swapped = lax.fori_loop(0, x.shape[0], lambda i, pair: pair[::-1], (x, -x))
    return (
        smoothed,
        halved,
        swapped,
        lax.cond(flag, lambda: x, lambda: smoothed),
        lax.cond(flag, jnp.sum, jnp.max, x),
    )


@case(key="u32[2]", x="f32[n,m]")
def random_numbers(key, x):
    uniform, normal = jax.random.uniform(key, x.shape), jax.random.normal(key, x.shape[:1])
    keys = jax.random.split(key, x.shape[0])
    return (
        uniform,
        normal,
        keys,
        jax.random.randint(key, x.shape, 0, 9),
        jax.random.categorical(key, x),
    )


@case(x="f32[n,m]")
def sizes_as_numbers(x):
    n, m = x.shape
    return (
        x / n,
        jnp.arange(n) * m,
        jnp.float32(n * m),
        jnp.eye(n, m),
        jnp.ones(m) / jnp.sqrt(n),
        n // 2,
    )


@case(x="f32[n,64]", a="f32[b,4,4]", square="f32[m,m]")
def transforms_and_solvers(x, a, square):
    positive = square @ square.T / square.shape[0] + jnp.eye(square.shape[0])
    factor = jnp.linalg.cholesky(positive)
    solved = jnp.linalg.solve(a + 5 * jnp.eye(4), a)
    return jnp.abs(jnp.fft.rfft(x)), solved, jax.scipy.linalg.cho_solve((factor, True), square[0])


def _gradient_of(name, **shapes):
    """Of a sum of all its results, weighted so that no part of the gradient is constant."""
    base = CASES[name]

    def gradient(**arrays):
        real = {key: each for key, each in arrays.items() if each.dtype == jnp.float32}

        def loss(real):
            results = jax.tree.leaves(base.fn(**arrays | real))
            return sum(jnp.sin(each / 4).sum() for each in results if each.dtype == jnp.float32)

        return jax.grad(loss)(real)

    CASES[f"gradient_of_{name}"] = dataclasses.replace(base, fn=gradient)


for _name in "reductions matmuls attention convolutions images reshapes concatenations".split():  # noqa: SIM905
    _gradient_of(_name)
for _name in "slices pads gathers sorts scans".split():  # noqa: SIM905
    _gradient_of(_name)


@case("n >= 5", x="f32[b,n,32]", kernel="f32[3,32,24]", depthwise="f32[5,1,32]")
def gradient_of_kernels(x, kernel, depthwise):
    def loss(kernel, depthwise):
        y = _convolve(x, depthwise, feature_group_count=32)
        return jnp.sin(_convolve(y, kernel, 2)).mean()

    return jax.grad(loss, (0, 1))(kernel, depthwise)


@case(x="f32[n,8]", i="s32[m]", u="f32[m,8]")
def gradient_of_sums_by_segment(x, i, u):
    return jax.grad(lambda x, u: jnp.sin(x.at[i].add(u).cumsum(0) / 9).sum(), (0, 1))(x, u)
