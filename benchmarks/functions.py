"""Functions that only the benchmarks use."""

import jax
import jax.numpy as jnp


def chain(x: jax.Array, layers: int) -> jax.Array:
    for index in range(layers):
        x = jnp.tanh(x @ x.T * (1 + index / layers)) + x
    return x


def layers(params: dict[str, jax.Array], x: jax.Array) -> jax.Array:
    for weights in params.values():
        x = jnp.tanh(x @ weights)
    return x


def cholesky(a: jax.Array) -> jax.Array:
    return jnp.asarray(jnp.linalg.cholesky(a))


def solve(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.asarray(jnp.linalg.solve(a, b))


def eigh(a: jax.Array) -> tuple[jax.Array, ...]:
    return tuple(jnp.linalg.eigh(a))
