import jax
from vision import patches


def features(image: jax.Array) -> jax.Array:
    return jax.nn.gelu(patches.to_patches(image)).mean(axis=1)
