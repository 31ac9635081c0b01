"""Attention, convolutions and small functions of a batch, in the ways that people write them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import checkify

from benchmarks.speed import quadrotor

USED = 128


def attention(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
    return jax.nn.dot_product_attention(q, k, v, is_causal=len(q) > 1)


def checked_attention(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
    checkify.check(jnp.isfinite(q[0, 0, 0]), "the query is {}", q[0, 0, 0])
    return attention(q, k, v)


def printing_attention(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
    mixed = attention(q, k, v)
    first = mixed[0, 0, 0]
    lax.cond(jnp.isnan(first), lambda: jax.debug.print("the result is {}", first), lambda: None)
    return mixed


def masked_cache(q: jax.Array, k: jax.Array, v: jax.Array, chosen: jax.Array) -> jax.Array:
    is_used = jnp.arange(len(k)) < USED * chosen[0]
    return jax.nn.dot_product_attention(q, k.astype(q.dtype), v.astype(q.dtype), mask=is_used)


def _convolutions(x: jax.Array, layout: str) -> jax.Array:
    rng = np.random.default_rng(0)
    for _ in range(4):
        kernel = jnp.asarray(rng.standard_normal((3, 3, 64, 64), np.float32) / 24)
        is_last = layout == "NHWC"
        numbers = (layout, "HWIO" if is_last else "OIHW", layout)
        kernel = kernel if is_last else kernel.transpose(3, 2, 0, 1)
        x = jax.nn.relu(lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, numbers))
    return x


def nhwc(x: jax.Array) -> jax.Array:
    return _convolutions(x, "NHWC")


def nchw(x: jax.Array) -> jax.Array:
    return _convolutions(x, "NCHW")


def _mapped(function: Callable[..., Any], *batches: jax.Array) -> Any:
    return lax.map(lambda each: function(*each), batches)


def map_hessian(x: jax.Array, u: jax.Array, multipliers: jax.Array) -> Any:
    return _mapped(quadrotor.hessian, x, u, multipliers)


def vmap_hessian(x: jax.Array, u: jax.Array, multipliers: jax.Array) -> Any:
    return jax.vmap(quadrotor.hessian)(x, u, multipliers)


def map_solve(a: jax.Array, b: jax.Array) -> Any:
    return _mapped(jnp.linalg.solve, a, b)


def vmap_solve(a: jax.Array, b: jax.Array) -> Any:
    return jax.vmap(jnp.linalg.solve)(a, b)


def _arm(angles: jax.Array) -> jax.Array:
    """Where the tip of an arm is, whose joints turn about z and y in turn."""
    rotation, tip = jnp.eye(3), jnp.zeros(3)
    for joint, angle in enumerate(angles):
        c, s = jnp.cos(angle), jnp.sin(angle)
        about_z, about_y = [[c, -s, 0], [s, c, 0], [0, 0, 1]], [[c, 0, s], [0, 1, 0], [-s, 0, c]]
        rotation = rotation @ jnp.array(about_y if joint % 2 else about_z)
        tip += rotation @ jnp.array([0.3, 0, 0.1])
    return tip


def map_jacobian(x: jax.Array) -> Any:
    return _mapped(jax.jacfwd(_arm), x)


def vmap_jacobian(x: jax.Array) -> Any:
    return jax.vmap(jax.jacfwd(_arm))(x)
