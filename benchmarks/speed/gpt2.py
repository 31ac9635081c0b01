"""The two methods of models/gpt2, with their checks, on plain arrays and giving only the logits."""

import jax
import jax.numpy as jnp

from models.gpt2 import model


def prefill(params: model.Params, ids: jax.Array, heads: int) -> jax.Array:
    return model.prefill(params, ids, jnp.int32(len(ids)), heads, len(ids))[1]


def decode(
    params: model.Params, ids: jax.Array, keys: jax.Array, values: jax.Array, heads: int
) -> jax.Array:
    """Like ONNX's form of a cache, it copies that to make room for the new token."""
    assert keys.shape[1] == heads
    room = [(0, 0), (0, 1), (0, 0)]
    more_keys, more_values = ([jnp.pad(layer, room) for layer in each] for each in (keys, values))
    cache = model.Cache(more_keys, more_values, jnp.int32(keys.shape[2]))
    logits: jax.Array = model.decode(params, cache, ids[0])[1]
    return logits
