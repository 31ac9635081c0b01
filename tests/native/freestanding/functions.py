import jax.numpy as jnp
import numpy as np
from jax import lax

RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(size=(64, 64)).astype("f4")
KERNEL = RNG.normal(size=(3, 3, 16, 16)).astype("f4")


def _convolve(image, kernel, groups=1):
    axes = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(image, kernel, (1, 1), "SAME", None, None, axes, groups)


def matmul(x):
    return x @ WEIGHTS


def convolution(x):
    return _convolve(x.reshape(1, 16, 16, 16), KERNEL)


def mixture(x):
    image, small = x.reshape(1, 16, 16, 16), x.astype("i1")
    return (
        x.astype("f8") @ WEIGHTS.astype("f8"),
        jnp.matmul(small, small, preferred_element_type=jnp.int32),
        (x * 1j) @ (x + 1j),
        x.max(),
        _convolve(image, KERNEL[:, :, :1], groups=16),
        jnp.linalg.cholesky(x),
        jnp.linalg.eigvalsh(x),
    )
