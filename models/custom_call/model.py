"""Calls a C++ kernel through jax.ffi."""

import jax
import numpy as np


def normalize(x: jax.Array) -> jax.Array:
    call = jax.ffi.ffi_call("rms_norm", jax.ShapeDtypeStruct(x.shape, x.dtype))
    return 2 * call(x, epsilon=np.float32(1e-6))
