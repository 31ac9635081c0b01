import functools

import jax
import jax.numpy as jnp
import numpy as np


def everything(a, key):
    """Uses each kind of operation that the runtime has."""
    square = a @ a.T / 200 + jnp.eye(200)
    image = jax.lax.conv(a[None, None], a[None, None, :3, :3], (2, 2), "SAME")
    small = square[:20, :20]
    halved = jax.lax.while_loop(lambda x: x.max() > 0.1, lambda x: jnp.sort(x) / 2, square)
    return {
        "solved": jnp.linalg.solve(small, jnp.linalg.cholesky(small)) + jnp.linalg.qr(small)[0],
        "spectrum": jnp.abs(jnp.fft.rfft(image[0, 0, 0])) / 100,
        "top": jax.lax.top_k(halved[0], 3)[0],
        "draw": jax.lax.cond(a[0, 0] > 0, jax.random.normal, jax.random.uniform, key),
    }


@functools.partial(jax.jit, donate_argnames="state")
def accumulate(step, state):
    return state + step * step


def affine(params, x):
    return params["scale"] * x + params["shift"]


def affine_of_each(params, xs):
    return [affine(params, x) for x in xs]


def normalized_layer(x):
    """A custom call, and a matmul that has settings to tune."""
    normalize = jax.ffi.ffi_call("rms_norm", jax.ShapeDtypeStruct(x.shape, x.dtype))
    tiled = jnp.tile(normalize(x, epsilon=np.float32(1e-6)), (32, 32))
    return jnp.tanh(tiled @ tiled / 64)
