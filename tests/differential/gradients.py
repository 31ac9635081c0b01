"""Backward passes that are large enough for the compiler to restate them."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from tests.differential import sizes
from tests.differential.operations import Operation


def _pulled_back(fn):
    """Its last operand is the cotangent."""

    def both(*operands):
        result, pull_back = jax.vjp(fn, *operands[:-1])
        return result, pull_back(operands[-1])

    return both


def layers(activations, rng):
    """Two matmuls with an activation between them."""
    activation = rng.choice(activations)
    rows, wide, narrow = sizes.size(rng, 200, 64), sizes.size(rng, 200, 64), sizes.size(rng, 40, 8)

    def fn(x, up, down):
        return activation(x @ up / narrow) @ down

    shapes = [[rows, narrow], [narrow, wide], [wide, narrow], [rows, narrow]]
    return Operation(
        f"layers with {activation.__name__}",
        _pulled_back(fn),
        shapes,
        rng.choices(["float32", "float64"], [6, 1])[0],
        has_consistent_zeros=False,
    )


def attention(rng):
    heads, depth = rng.choice([1, 1, 2, 5]), sizes.size(rng, 40, 4)
    keys, mask = sizes.size(rng, 1500, 200), rng.choice(["none", "causal", "window", "bias"])
    queries = max(600_000 // heads // keys, 64) + rng.randrange(200)

    def fn(q, k, v):
        scores = jnp.einsum("qhd,khd->hqk", q, k) / depth**0.5
        ahead = jnp.arange(keys) - jnp.arange(queries)[:, None] % keys
        if mask in ("causal", "window"):
            scores = jnp.where(ahead <= 0 if mask == "causal" else abs(ahead) < 50, scores, -1e30)
        if mask == "bias":
            scores += k[:, :, 0].T[:, None]
        return jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v)

    shapes = [[length, heads, depth] for length in (queries, keys, keys, queries)]
    description = f"the gradient of attention with the mask {mask}"
    return Operation(description, _pulled_back(fn), shapes, takes_special_values=False)


def convolution(rng):
    image = [sizes.size(rng, 24, 12) for _ in range(rng.choice([1, 2, 2]))]
    window, strides = ([rng.randint(1, most) for _ in image] for most in (4, 3))
    channels, filters, padding = sizes.size(rng, 40), sizes.size(rng, 40, 8), rng.randrange(3)
    layout = ("NHWC", "HWIO", "NHWC") if len(image) == 2 else ("NWC", "WIO", "NWC")
    fn = functools.partial(
        lax.conv_general_dilated,
        window_strides=strides,
        padding=[(padding, rng.choice([0, 1, -1]))] * len(image),
        dimension_numbers=layout,
    )
    shapes = [[sizes.size(rng, 9, 2), *image, channels], [*window, channels, filters]]
    result = jax.eval_shape(fn, *(jax.ShapeDtypeStruct(shape, "f4") for shape in shapes))
    description = f"the gradient of a convolution with {fn.keywords}"
    return Operation(description, _pulled_back(fn), [*shapes, list(result.shape)])


def _sine(x):
    """Its tangent is no residual, so it stays in the epilogue."""
    return x + jnp.sin(lax.stop_gradient(x))


KINDS = [
    functools.partial(layers, [jax.nn.gelu, jax.nn.silu, jax.nn.mish]),
    functools.partial(layers, [jax.nn.softplus, jax.nn.log_sigmoid]),
    functools.partial(layers, [_sine, _sine, jnp.cos]),
    attention,
    convolution,
]
