import jax


def axpy(a: float, x: jax.Array, y: jax.Array) -> jax.Array:
    return a * x + y
