"""Gradients of two small networks, with seeded weights."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from benchmarks.speed.training_weights import FILTERS, LAYERS


def perturbed(params: Any, shift: Array) -> Any:
    """Weights that are trained are not known at build time."""
    return jax.tree.map(lambda each: each + 1e-3 * shift, params)


def flat(gradients: Any) -> Array:
    return jnp.concatenate([each.ravel() for each in jax.tree.leaves(gradients)])


def transformer_loss(layers: Any, x: Array) -> Array:
    for layer in layers:
        heads = (jax.nn.standardize(x) @ layer["qkv"]).reshape(*x.shape[:2], 3, 4, 32)
        attended = jax.nn.dot_product_attention(*jnp.unstack(heads, axis=2), is_causal=True)
        x += attended.reshape(x.shape) @ layer["out"]
        x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
    return jnp.mean(x**2)


def transformer_gradient(x: Array, shift: Array) -> Array:
    return flat(jax.grad(transformer_loss)(perturbed(LAYERS, shift), x))


def _convnet_loss(params: Any, x: Array) -> Array:
    for kernel in params[:-1]:
        x = jax.lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        window = (1, 2, 2, 1)
        x = jax.lax.reduce_window(jax.nn.relu(x), -jnp.inf, jax.lax.max, window, window, "VALID")
    return -jax.nn.log_softmax(x.reshape(len(x), -1) @ params[-1])[:, 0].mean()


def convnet_gradient(x: Array, shift: Array) -> Array:
    return flat(jax.grad(_convnet_loss)(perturbed(FILTERS, shift), x))
