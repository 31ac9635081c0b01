import jax


def probabilities(logits: jax.Array) -> jax.Array:
    return jax.nn.softmax(logits)
