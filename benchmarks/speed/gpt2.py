"""The two methods of models/gpt2, each on plain arrays and with its logits as the only result."""

import jax
import jax.numpy as jnp

from models.gpt2 import model


def prefill(params: model.Params, ids: jax.Array, heads: int) -> jax.Array:
    width = params["transformer"]["wte"]["weight"].shape[1] // heads
    empty = [jnp.zeros((heads, len(ids), width))] * len(params["transformer"]["h"])
    return _logits(params, model.Cache(empty, empty, jnp.int32(0)), ids)


def decode(
    params: model.Params, ids: jax.Array, keys: jax.Array, values: jax.Array, heads: int
) -> jax.Array:
    """Like ONNX's form of a cache, it copies that to make room for the new token."""
    assert keys.shape[1] == heads
    room = [(0, 0), (0, 1), (0, 0)]
    more_keys, more_values = ([jnp.pad(layer, room) for layer in each] for each in (keys, values))
    return _logits(params, model.Cache(more_keys, more_values, jnp.int32(keys.shape[2])), ids)


def _logits(params: model.Params, cache: model.Cache, ids: jax.Array) -> jax.Array:
    _, x = model.forward(params["transformer"], cache, ids)
    return model.logits_of(params["transformer"], x[-1])
