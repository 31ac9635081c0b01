"""A BERT encoder over a Hugging Face checkpoint, pooled into sentence embeddings."""

from typing import Any

import jax
import jax.numpy as jnp

Params = dict[str, Any]


def dense(params: Params, x: jax.Array) -> jax.Array:
    y: jax.Array = jnp.einsum("...i,oi->...o", x, params["weight"]) + params["bias"]
    return y


def layer_norm(params: Params, x: jax.Array) -> jax.Array:
    centered = x - x.mean(-1, keepdims=True)
    normal = centered * jax.lax.rsqrt((centered**2).mean(-1, keepdims=True) + 1e-12)
    y: jax.Array = normal * params["weight"] + params["bias"]
    return y


def attention(params: Params, x: jax.Array, mask: jax.Array, heads: int) -> jax.Array:
    query, key, value = (
        dense(params[name], x).reshape(*x.shape[:2], heads, x.shape[2] // heads)
        for name in ("query", "key", "value")
    )
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) / query.shape[-1] ** 0.5
    shares = jax.nn.softmax(jnp.where(mask[:, None, None, :] != 0, scores, -1e30))
    return jnp.einsum("bhqk,bkhd->bqhd", shares, value).reshape(x.shape)


def residual(params: Params, update: jax.Array, x: jax.Array) -> jax.Array:
    return layer_norm(params["LayerNorm"], dense(params["dense"], update) + x)


def encode(params: Params, ids: jax.Array, mask: jax.Array, heads: int) -> jax.Array:
    """A vector for each token of `ids`, which is [batch, tokens]. `mask` is 0 on padding."""
    tables = params["embeddings"]
    x = (
        tables["word_embeddings"]["weight"][ids]
        + tables["position_embeddings"]["weight"][jnp.arange(ids.shape[1])]
        + tables["token_type_embeddings"]["weight"][0]
    )
    x = layer_norm(tables["LayerNorm"], x)
    for index, layer in enumerate(params["encoder"]["layer"]):
        with jax.named_scope(f"layer{index}"):
            attended = attention(layer["attention"]["self"], x, mask, heads)
            x = residual(layer["attention"]["output"], attended, x)
            hidden = jax.nn.gelu(dense(layer["intermediate"]["dense"], x), approximate=False)
            x = residual(layer["output"], hidden, x)
    return x


def embed(params: Params, ids: jax.Array, mask: jax.Array, heads: int) -> jax.Array:
    """The mean of each sentence's token vectors, scaled to length 1."""
    total = jnp.sum(encode(params, ids, mask, heads) * (mask != 0)[..., None], axis=1)
    return total / jnp.sqrt(jnp.sum(total**2, axis=-1, keepdims=True))
