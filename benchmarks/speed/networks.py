"""Whole networks, written as users write them. Each weight is seeded by its name."""

import functools
import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Array = np.ndarray[Any, Any]
EPSILON = 1e-5


@functools.cache
def weight(name: str, *shape: int) -> Array:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    fan_in = np.prod(shape[:-1]) if len(shape) > 1 else 100
    values: Array = rng.standard_normal(shape, np.float32) / np.float32(fan_in**0.5)
    return values


def statistics(name: str, channels: int) -> tuple[Array, Array, Array, Array]:
    """The scale, shift, mean and variance of a normalization."""
    scale, shift, mean, variance = (weight(f"{name}.{i}", channels) for i in range(4))
    return 1 + scale, shift, mean, 1 + variance


def _convolve(
    name: str, x: jax.Array, size: int, filters: int, stride: int = 1, groups: int = 1
) -> jax.Array:
    """With a batch normalization, which is not folded into the weights."""
    kernel = jnp.asarray(weight(name, size, size, x.shape[-1] // groups, filters))
    layout, padding = ("NHWC", "HWIO", "NHWC"), [(size // 2, size // 2)] * 2
    x = jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, None, None, layout, groups
    )
    scale, shift, mean, variance = map(jnp.asarray, statistics(name, filters))
    return (x - mean) * (scale * jax.lax.rsqrt(variance + EPSILON)) + shift


def _dense(name: str, x: jax.Array, width: int) -> jax.Array:
    return jnp.add(x @ weight(name, x.shape[-1], width), weight(f"{name}.bias", width))


# Filters and stride.
RESNET_BLOCKS = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]


def resnet18(x: jax.Array) -> jax.Array:
    x = jax.nn.relu(_convolve("stem", x, 7, 64, 2))
    padding = [(0, 0), (1, 1), (1, 1), (0, 0)]
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
    for i, (filters, stride) in enumerate(RESNET_BLOCKS):
        y = _convolve(f"{i}.b", jax.nn.relu(_convolve(f"{i}.a", x, 3, filters, stride)), 3, filters)
        x = jax.nn.relu(y + (x if stride == 1 else _convolve(f"{i}.skip", x, 1, filters, stride)))
    return _dense("classes", x.mean((1, 2)), 1000)


# Expansion, filters and stride.
MOBILENET_BLOCKS = [
    (expansion, filters, 1 if repeat else stride)
    for expansion, filters, count, stride in [
        *[(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)],
        *[(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)],
    ]
    for repeat in range(count)
]


def mobilenet_v2(x: jax.Array) -> jax.Array:
    x = jax.nn.relu6(_convolve("stem", x, 3, 32, 2))
    for i, (expansion, filters, stride) in enumerate(MOBILENET_BLOCKS):
        width = expansion * x.shape[-1]
        y = x if expansion == 1 else jax.nn.relu6(_convolve(f"{i}.expand", x, 1, width))
        y = jax.nn.relu6(_convolve(f"{i}.depthwise", y, 3, width, stride, groups=width))
        y = _convolve(f"{i}.project", y, 1, filters)
        x = x + y if x.shape == y.shape else y
    return _dense("classes", jax.nn.relu6(_convolve("head", x, 1, 1280)).mean((1, 2)), 1000)


ENCODER_LAYERS, ENCODER_HEADS = 2, 6


def encoder(x: jax.Array) -> jax.Array:
    """Layers of the size that a small speech model has."""
    width = x.shape[-1]

    def normal(name: str, x: jax.Array) -> jax.Array:
        scale, shift, _, _ = statistics(name, width)
        return jnp.add(jax.nn.standardize(x, epsilon=EPSILON) * scale, shift)

    for i in range(ENCODER_LAYERS):
        y = normal(f"{i}.before_attention", x)
        q, k, v = (
            _dense(f"{i}.{name}", y, width).reshape(*x.shape[:2], ENCODER_HEADS, -1)
            for name in "qkv"
        )
        x += _dense(f"{i}.out", jax.nn.dot_product_attention(q, k, v).reshape(x.shape), width)
        y = jax.nn.gelu(_dense(f"{i}.up", normal(f"{i}.before_mlp", x), 4 * width))
        x += _dense(f"{i}.down", y, width)
    return x


# 27 million weights.
TOKEN_LAYERS, TOKEN_HIDDEN = 4, 2176
GROUP_SIZE = 32


def quantized(
    name: str, rows: int, columns: int, largest: int, group_size: int
) -> tuple[Array, Array]:
    """Integers, and a scale for each group of rows in each column."""
    groups = weight(name, rows, columns).reshape(-1, group_size, columns)
    scales = np.abs(groups).max(axis=1) / largest
    return np.round(groups / scales[:, None]).astype(np.int8).reshape(rows, columns), scales


def _matrix(storage: str, name: str, rows: int, columns: int) -> jax.Array:
    if storage == "f32":
        return jnp.asarray(weight(name, rows, columns))
    if storage == "bf16":
        return jnp.asarray(weight(name, rows, columns).astype(jnp.bfloat16)).astype(jnp.float32)
    if storage == "int8":
        integers, scales = quantized(name, rows, columns, 127, rows)
        return jnp.asarray(integers).astype(jnp.float32) * scales
    integers, scales = quantized(name, rows, columns, 7, GROUP_SIZE)
    widened = jnp.asarray(integers.astype(jnp.int4)).astype(jnp.float32)
    return widened * jnp.repeat(scales, GROUP_SIZE, axis=0)


def _token(storage: str, x: jax.Array) -> jax.Array:
    """The gated layers of a language model, which hold most of its weights."""
    width = x.shape[-1]
    for i in range(TOKEN_LAYERS):
        y = x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + EPSILON)
        gate, up = (
            y @ _matrix(storage, f"{i}.{name}", width, TOKEN_HIDDEN) for name in ("gate", "up")
        )
        x += (jax.nn.silu(gate) * up) @ _matrix(storage, f"{i}.down", TOKEN_HIDDEN, width)
    return x


def token_f32(x: jax.Array) -> jax.Array:
    return _token("f32", x)


def token_bf16(x: jax.Array) -> jax.Array:
    return _token("bf16", x)


def token_int8(x: jax.Array) -> jax.Array:
    return _token("int8", x)


def token_int4(x: jax.Array) -> jax.Array:
    return _token("int4", x)
