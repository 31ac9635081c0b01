"""What each stored artifact computes. It must never change."""

import jax
import jax.numpy as jnp


def fn(x, n):
    looped = jax.lax.fori_loop(0, n, lambda _, v: v @ jnp.array([[0.5, 1.0], [0.25, 0.0]]), x)
    return {"gelu": jax.nn.gelu(looped), "factor": jnp.linalg.cholesky(x @ x.T)}
