import einops
import jax


def to_patches(image: jax.Array) -> jax.Array:
    return einops.rearrange(image, "(h a) (w b) -> (h w) (a b)", a=2, b=2)
