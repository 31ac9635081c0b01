"""GPT-2 over a Hugging Face checkpoint, with a key-value cache."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.experimental import checkify

Params = dict[str, Any]


class Cache(NamedTuple):
    # For each layer, [heads, capacity, width of a head].
    keys: list[jax.Array]
    values: list[jax.Array]
    length: jax.Array


def prefill(
    params: Params, tokens: jax.Array, length: jax.Array, heads: int, capacity: int
) -> tuple[Cache, jax.Array]:
    """The cache for the first `length` of `tokens`, and the logits of the token that follows."""
    fits = (length >= 1) & (length <= len(tokens))
    checkify.check(fits, f"the prompt has {{}} tokens, but must have 1 to {len(tokens)}", length)
    model = params["transformer"]
    empty = jnp.zeros((heads, capacity, model["wte"]["weight"].shape[1] // heads))
    layers = [empty] * len(model["h"])
    cache, x = forward(model, Cache(layers, layers, jnp.int32(0)), tokens)
    return cache._replace(length=length), logits_of(model, x[length - 1])


@functools.partial(jax.jit, donate_argnames="cache")
def decode(params: Params, cache: Cache, token: jax.Array) -> tuple[Cache, jax.Array]:
    """Adds one token to the cache, and gives the logits of the next."""
    has_room = cache.length < cache.keys[0].shape[1]
    checkify.check(has_room, "the cache is full at {} tokens", cache.length)
    cache, x = forward(params["transformer"], cache, token[None])
    return cache, logits_of(params["transformer"], x[0])


def forward(model: Params, cache: Cache, tokens: jax.Array) -> tuple[Cache, jax.Array]:
    keys, values, start = list(cache.keys), list(cache.values), cache.length
    x = model["wte"]["weight"][tokens] + model["wpe"]["weight"][start + jnp.arange(len(tokens))]
    for i, block in enumerate(model["h"]):
        normal = _normalize(block["ln_1"], x)
        keys[i], values[i], attended = _attention(block["attn"], keys[i], values[i], normal, start)
        x += attended
        hidden = jax.nn.gelu(_dense(block["mlp"]["c_fc"], _normalize(block["ln_2"], x)))
        x += _dense(block["mlp"]["c_proj"], hidden)
    return Cache(keys, values, start + len(tokens)), x


def _attention(
    params: Params, keys: jax.Array, values: jax.Array, x: jax.Array, start: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    heads, capacity, width = keys.shape
    projected = _dense(params["c_attn"], x).reshape(len(x), 3, heads, width)
    query, key, value = projected.transpose(1, 2, 0, 3)
    keys = jax.lax.dynamic_update_slice_in_dim(keys, key, start, axis=1)
    values = jax.lax.dynamic_update_slice_in_dim(values, value, start, axis=1)
    is_visible = jnp.arange(capacity) <= start + jnp.arange(len(x))[:, None]
    scores = jnp.einsum("hqd,hkd->hqk", query, keys) / width**0.5
    attended = jnp.einsum("hqk,hkd->qhd", jax.nn.softmax(scores, where=is_visible), values)
    return keys, values, _dense(params["c_proj"], attended.reshape(x.shape))


def _dense(params: Params, x: jax.Array) -> jax.Array:
    y: jax.Array = x @ params["weight"] + params["bias"]
    return y


def _normalize(params: Params, x: jax.Array) -> jax.Array:
    scale = jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
    y: jax.Array = (x - x.mean(-1, keepdims=True)) * scale * params["weight"] + params["bias"]
    return y


def logits_of(model: Params, x: jax.Array) -> jax.Array:
    logits: jax.Array = model["wte"]["weight"] @ _normalize(model["ln_f"], x)
    return logits
