"""Random programs of several operations, which the compiler turns into one step."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import sizes
from tests.differential.operations import Operation, dominant


def softmax(rng):
    shape = [sizes.size(rng, 40, 2), sizes.size(rng, 5000, 16)]
    return Operation("softmax", lambda x: jax.nn.softmax(4 * x), [shape])


def attention(most_queries, rng):
    groups, heads = sizes.size(rng, 3), sizes.size(rng, 4)
    queries, keys = sizes.size(rng, most_queries, most_queries // 8 + 1), sizes.size(rng, 400, 64)
    depth, value_depth = (sizes.size(rng, 150, 4) for _ in "kv")
    mask = rng.choice(["none", "causal", "causal", "window", "additive", "where", "array"])
    pattern = np.random.default_rng(rng.randrange(100)).random((queries, keys)) < 0.7

    def fn(q, k, v):
        scores = jnp.einsum("qghd,kgd->ghqk", q, k) / depth**0.5
        ahead = jnp.arange(keys) - jnp.arange(queries)[:, None]
        masks = {"causal": ahead <= 0, "window": abs(ahead - 140) < 20, "array": pattern}
        if mask in masks:
            scores = jnp.where(masks[mask], scores, -1e30)
        if mask == "additive":
            scores += jnp.where(ahead <= 0, ahead / 16, -jnp.inf).astype(q.dtype)
        weights = jax.nn.softmax(scores, where=ahead < 0 if mask == "where" else None)
        if (
            v.dtype == "float64"
            and (visible := (masks | {"where": ahead < 0}).get(mask)) is not None
        ):
            # As docs/accuracy.md says, a value that is hidden from every query need not be read.
            v = jnp.where(visible.any(0)[:, None, None] | jnp.isfinite(v), v, 0)
        return jnp.einsum("ghqk,kgd->qghd", weights, v)

    shapes = [[queries, groups, heads, depth], [keys, groups, depth], [keys, groups, value_depth]]
    return Operation(f"attention with the mask {mask}", fn, shapes, has_consistent_zeros=False)


def dequantizer(rng, k, n):
    """A description, and a function that gives [k, n] weights in a type."""
    numbers = np.random.default_rng(rng.randrange(100))
    dtype = rng.choice([jnp.int8, jnp.uint8, jnp.int4, jnp.uint4, jnp.bfloat16])
    if dtype == jnp.bfloat16:
        weights = numbers.standard_normal((k, n)).astype(dtype)
        return "bf16", lambda wide: jnp.asarray(weights).astype(wide)
    limits = jnp.iinfo(dtype)
    weights = numbers.integers(limits.min, limits.max, (k, n), endpoint=True).astype(dtype)
    group = rng.choice([size for size in (8, 32, k) if k % size == 0])
    scales = numbers.uniform(-1, 1, (k // group, 1, n)).astype("f4") / limits.max
    zero_points = numbers.integers(0, 8, scales.shape).astype("f4") if rng.random() < 0.5 else None

    def widened(wide):
        grouped = jnp.asarray(weights).astype(wide).reshape(-1, group, n)
        return ((grouped if zero_points is None else grouped - zero_points) * scales).reshape(k, n)

    return f"{np.dtype(dtype)} in groups of {group}", widened


def narrow_matmul(most_rows, rng):
    k = rng.choice([sizes.size(rng, 3000, 64), 32 * sizes.size(rng, 40, 2)])
    description, widened = dequantizer(rng, k, sizes.size(rng, 200, 64))
    shape = [sizes.size(rng, most_rows, min(most_rows, 2)), k]
    fn = lambda x: x @ widened(x.dtype)  # noqa: E731
    return Operation(f"matmul of {description}", fn, [shape], has_consistent_zeros=False)


def narrow_convolution(rng):
    channels, filters = 8 * sizes.size(rng, 6, 3), sizes.size(rng, 70, 24)
    description, widened = dequantizer(rng, 9 * channels, filters)

    def fn(x):
        kernel = widened(x.dtype).reshape(3, 3, channels, filters)
        return lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC")
        )

    return Operation(
        f"convolution of {description}", fn, [[1, sizes.size(rng, 12, 2), 7, channels]]
    )


def inverted_residual(rng):
    """Its widest array is large enough to be made a line at a time."""
    numbers = np.random.default_rng(rng.randrange(100))
    channels, wide = sizes.size(rng, 24, 2), sizes.size(rng, 100, 64)
    image = [rng.choice([1, 2]), *(sizes.size(rng, 48, 33) for _ in "hw"), channels]
    first, size, stride = rng.choice([1, 1, 3]), rng.choice([3, 5, 7]), rng.choice([1, 1, 2])
    layers = [((first, first, channels, wide), 1), ((size, size, 1, wide), stride)]
    layers += [((1, 1, wide, channels), 1)] * (rng.random() < 0.7)
    kernels = [numbers.standard_normal(shape, np.float32) / 4 for shape, _ in layers]

    def fn(x):
        y = x
        for kernel, (_, step) in zip(kernels, layers, strict=True):
            options = ("SAME", None, None, ("NHWC", "HWIO", "NHWC"), y.shape[3] // kernel.shape[2])
            y = lax.conv_general_dilated(y, kernel.astype(x.dtype), (step, step), *options)
            y = jax.nn.leaky_relu(y + kernel[0, 0, 0])
        return x + y if x.shape == y.shape else y

    return Operation(f"inverted residual of {layers}", fn, [image])


def narrow_inputs(rng):
    """They are packed in each call."""

    def fn(x, w):
        return x @ lax.select(
            w > 0, jnp.full(w.shape, 100, jnp.int8), jnp.full(w.shape, -7, jnp.int8)
        )

    k = sizes.size(rng, 500, 64)
    shapes = [[sizes.size(rng, 9), k], [k, sizes.size(rng, 200, 64)]]
    return Operation("matmul of computed int8", fn, shapes, has_consistent_zeros=False)


def small_function(rng):
    """Random steps on a short vector, or their derivatives."""
    n, numbers = sizes.size(rng, 14, 3), np.random.default_rng(rng.randrange(100))
    sparse = (numbers.standard_normal((n, n)) * (numbers.random((n, n)) < 0.3)).astype("f4")
    order = numbers.permutation(n)
    steps = {
        "sparse": lambda x: sparse @ x,
        "product": lambda x: x + x * jnp.roll(x, 1) / 4,
        "quotient": lambda x: x / (2 + x[::-1] ** 2),
        "sine": lambda x: x + jnp.sin(x[0]) * jnp.cos(x),
        "tanh": lambda x: x + jnp.tanh(x) / 2,
        "softplus": jax.nn.softplus,
        "shuffle": lambda x: x[order].at[1].add(x[0]),
        "pieces": lambda x: jnp.concatenate([x[1:] - x[:-1] / 2, x.mean(keepdims=True)]),
        "choice": lambda x: jnp.where(x > 0.25, x, x / 8),
        "loop": lambda x: lax.fori_loop(0, 3, lambda i, y: y.at[i].set(y[i] + y[i - 1] / 2), x),
    }
    names = [rng.choice(list(steps)) for _ in range(rng.randint(3, 8))]

    def function(x):
        return functools.reduce(lambda value, name: steps[name](value), names, x)

    forms = {
        "value": function,
        "jacfwd": jax.jacfwd(function),
        "jacrev": jax.jacrev(function),
        "hessian": jax.hessian(lambda x: function(x).sum()),
    }
    form, dtype = rng.choice(list(forms)), rng.choice(["float32", "float32", "float64"])
    return Operation(f"{form} of {names}", forms[form], [[n]], dtype, has_consistent_zeros=False)


def small_filter(rng):
    n, m = sizes.size(rng, 8, 3), sizes.size(rng, 3, 2)
    observation, method = np.eye(m, n, dtype="f4"), rng.choice(["pos", "gen"])

    def fn(root, x):
        covariance = dominant(root) @ dominant(root).T
        innovation = observation @ covariance @ observation.T + jnp.eye(m, dtype=x.dtype)
        gain = jax.scipy.linalg.solve(innovation, observation @ covariance, assume_a=method).T
        return x - gain @ observation @ x, covariance - gain @ observation @ covariance

    return Operation(f"filter that solves {method}", fn, [[n, n], [n]], takes_special_values=False)


KINDS = [
    softmax,
    *(functools.partial(attention, most) for most in (3, 200)),
    *(functools.partial(narrow_matmul, most) for most in (1, 50)),
    narrow_convolution,
    narrow_inputs,
    small_function,
    inverted_residual,
    small_filter,
]
