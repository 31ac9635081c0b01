"""The functions of cmake_test.py's project, which copies this file as `functions.py`."""

import jax
import jax.numpy as jnp
from jax.experimental import checkify


def dense(params, x, scale):
    checkify.check(jnp.isfinite(x).all(), "x is not finite")
    hidden = jax.nn.softmax(x @ params["w"]) * scale
    return {"hidden": hidden, "ranks": (jnp.sort(hidden[:, 0]), x.shape[0])}


def doubled(x):
    return jax.ffi.ffi_call("twice", jax.ShapeDtypeStruct(x.shape, x.dtype))(x) + 1


def advance(state, dt):
    return {"body": {"p": state["body"]["p"] + dt * state["v"]}, "v": state["v"]}


def routines(a, image):
    square = a @ a.T + jnp.eye(40)
    spectrum = jnp.linalg.eigvalsh(square), jnp.abs(jnp.fft.rfft(a))
    convolved = jax.lax.conv(image, a[:16, :36].reshape(16, 4, 3, 3), (1, 1), "SAME")
    heads = a.reshape(1, 40, 2, 32)
    return (
        jnp.linalg.solve(square, a),
        *spectrum,
        convolved,
        jax.nn.dot_product_attention(*[heads] * 3),
    )


def portable(a, image):
    """It needs no OpenBLAS, with which Bazel would build for x86-64."""
    rolled = jax.lax.scan(lambda c, row: (jnp.sin(c) * jax.lax.rsqrt(row**2 + 1),) * 2, a[0], a)[1]
    convolved = jax.lax.conv(image, a[:16, :36].reshape(16, 4, 3, 3), (1, 1), "SAME")
    return jnp.sort(jnp.tanh(rolled @ a.T).astype(jnp.bfloat16)), jax.nn.softmax(convolved)
