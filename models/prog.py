import jax
import jax.numpy as jnp


def fn(x: jax.Array, y: jax.Array, z: float) -> jax.Array:
    return jnp.dot(x, y) / z
