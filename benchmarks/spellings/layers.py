"""One stack of residual layers, and one choice of experts, in the ways that people write them."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

Params = Any
Layer = Callable[[Params, jax.Array], jax.Array]


def layer(p: Params, x: jax.Array) -> jax.Array:
    y: jax.Array = x + jax.nn.gelu(x @ p["up"].T + p["bias"]) @ p["down"].T
    return y


def python_loop(params: Params, x: jax.Array) -> jax.Array:
    for p in params["layers"]:
        x = layer(p, x)
    return x


def _scan(one_layer: Layer, stacked: Params, x: jax.Array) -> jax.Array:
    return lax.scan(lambda x, p: (one_layer(p, x), None), x, stacked)[0]


def scan(params: Params, x: jax.Array) -> jax.Array:
    return _scan(layer, params, x)


def stack_and_scan(params: Params, x: jax.Array) -> jax.Array:
    return scan(jax.tree.map(lambda *each: jnp.stack(each), *params["layers"]), x)


def cast_and_scan(params: Params, x: jax.Array) -> jax.Array:
    return scan(jax.tree.map(lambda stack: stack.astype(jnp.float32), params), x)


def fori_loop(params: Params, x: jax.Array) -> jax.Array:
    def body(i: jax.Array, x: jax.Array) -> jax.Array:
        return layer(jax.tree.map(lambda stack: stack[i], params), x)

    y: jax.Array = lax.fori_loop(0, len(params["bias"]), body, x)
    return y


def while_loop(params: Params, x: jax.Array) -> jax.Array:
    """It could stop early, so its number of layers is not known."""

    def goes_on(state: tuple[Any, jax.Array]) -> Any:
        return (state[0] < len(params["bias"])) & jnp.isfinite(state[1][0, 0])

    def body(state: tuple[Any, jax.Array]) -> tuple[Any, jax.Array]:
        i, x = state
        return i + 1, layer(jax.tree.map(lambda stack: stack[i], params), x)

    return lax.while_loop(goes_on, body, (0, x))[1]


def cond(params: Params, x: jax.Array) -> jax.Array:
    for p in params["layers"]:
        x = lax.cond(jnp.isfinite(x[0, 0]), functools.partial(layer, p), lambda x: x, x)
    return x


def remat(params: Params, x: jax.Array) -> jax.Array:
    return _scan(jax.checkpoint(layer), params, x)


def nested_jit(params: Params, x: jax.Array) -> jax.Array:
    y: jax.Array = jax.jit(functools.partial(_scan, jax.jit(layer)))(params, x)
    return y


def custom_vjp(params: Params, x: jax.Array) -> jax.Array:
    wrapped = jax.custom_vjp(layer)
    wrapped.defvjp(functools.partial(jax.vjp, layer), lambda backward, g: backward(g))
    return _scan(wrapped, params, x)


def einsum(params: Params, x: jax.Array) -> jax.Array:
    def one_layer(p: Params, x: jax.Array) -> jax.Array:
        hidden = jax.nn.gelu(jnp.einsum("hd,bd->bh", p["up"], x) + p["bias"])
        return x + jnp.einsum("dh,bh->db", p["down"], hidden).T

    return _scan(one_layer, params, x)


def _expert(params: Params, index: Any, x: jax.Array) -> jax.Array:
    return layer(jax.tree.map(lambda stack: stack[index], params), x)


def fixed_expert(params: Params, x: jax.Array, chosen: jax.Array) -> jax.Array:
    return layer(params["layers"][1], x)


def indexed_expert(params: Params, x: jax.Array, chosen: jax.Array) -> jax.Array:
    return _expert(params, chosen[0], x)


def switched_expert(params: Params, x: jax.Array, chosen: jax.Array) -> jax.Array:
    y: jax.Array = lax.switch(chosen[0], [functools.partial(layer, p) for p in params["layers"]], x)
    return y


def two_fixed_experts(params: Params, x: jax.Array, chosen: jax.Array) -> jax.Array:
    return layer(params["layers"][1], x) + layer(params["layers"][4], x)


def two_mapped_experts(params: Params, x: jax.Array, chosen: jax.Array) -> jax.Array:
    return jax.vmap(lambda index: _expert(params, index, x))(chosen).sum(0)
