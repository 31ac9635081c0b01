import jax
import jax.numpy as jnp


def layer(params, x):
    """Large enough for threads."""
    return jnp.tanh(x @ params["w"] / 256 + params["b"])


def imported(x):
    return jax.ffi.ffi_call("shift", x)(x)
