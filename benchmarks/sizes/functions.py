"""Functions of any size, besides those of the other benchmarks. Their weights are seeded."""

import jax
import jax.numpy as jnp
import numpy as np

_RNG = np.random.default_rng(0)
_KERNELS = [
    (_RNG.normal(size=(5, i, o)) / (5 * i) ** 0.5).astype(np.float32)
    for i, o in ((129, 64), (64, 64), (64, 96))
]


def audio(samples: jax.Array) -> jax.Array:
    """A spectrogram, and strided convolutions over its frames."""
    x = jnp.log1p(jnp.abs(jnp.fft.rfft(samples * jnp.hanning(256))))[None]
    for kernel, stride in zip(_KERNELS, (1, 2, 2), strict=True):
        layout = ("NWC", "WIO", "NWC")
        x = jax.nn.gelu(
            jax.lax.conv_general_dilated(x, kernel, (stride,), "SAME", None, None, layout)
        )
    return x.mean(1)


def ranks(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The order of the points by their distance from the centre, and the running share of that."""
    distance = jnp.linalg.norm(x - x.mean(0), axis=1)
    order = jnp.argsort(distance)
    return order, jnp.cumsum(distance[order]) / distance.sum()
