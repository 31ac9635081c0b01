"""The functions that are compared, besides those in models/. Their weights are seeded."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_RNG = np.random.default_rng(0)


def _weights(*shape: int) -> Any:
    fan_in = np.prod(shape[:-1]) if len(shape) > 1 else 100
    return (_RNG.normal(size=shape) / fan_in**0.5).astype(np.float32)


TRANSITION: Any = np.eye(6, dtype=np.float32) + 0.1 * np.eye(6, k=3, dtype=np.float32)
OBSERVATION = np.eye(3, 6, dtype=np.float32)
# The update, reset and candidate gates, side by side.
GRU = {"input": _weights(32, 3 * 64), "hidden": _weights(64, 3 * 64), "bias": _weights(3 * 64)}
CONVOLUTIONS = [(_weights(3, 3, i, o), _weights(o)) for i, o in ((3, 32), (32, 64), (64, 64))]
CLASSIFIER = (_weights(4 * 4 * 64, 10), _weights(10))
SCALE, SHIFT = 1 + _weights(768), _weights(768)
BYTES = _RNG.integers(-127, 128, (512, 512), np.int8)


def kalman(measurements: jax.Array) -> jax.Array:
    """Tracks a position and a velocity in space."""
    State = tuple[jax.Array, jax.Array]

    def step(state: State, measured: jax.Array) -> tuple[State, jax.Array]:
        mean = TRANSITION @ state[0]
        covariance = TRANSITION @ state[1] @ TRANSITION.T + 0.01 * jnp.eye(6)
        innovation = OBSERVATION @ covariance @ OBSERVATION.T + 0.5 * jnp.eye(3)
        gain = jax.scipy.linalg.solve(innovation, OBSERVATION @ covariance, assume_a="pos").T
        mean += gain @ (measured - OBSERVATION @ mean)
        return (mean, covariance - gain @ OBSERVATION @ covariance), mean

    return jax.lax.scan(step, (jnp.zeros(6), jnp.eye(6)), measurements)[1]


def gru(x: jax.Array) -> jax.Array:
    def step(hidden: jax.Array, projected: jax.Array) -> tuple[jax.Array, None]:
        (xz, xr, xh), (hz, hr, hh) = jnp.split(projected, 3), jnp.split(hidden @ GRU["hidden"], 3)
        update = jax.nn.sigmoid(xz + hz)
        candidate = jnp.tanh(xh + jax.nn.sigmoid(xr + hr) * hh)
        return (1 - update) * candidate + update * hidden, None

    return jax.lax.scan(step, jnp.zeros(64), x @ GRU["input"] + GRU["bias"])[0]


def convnet(x: jax.Array) -> jax.Array:
    for kernel, bias in CONVOLUTIONS:
        x = jax.lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = jax.lax.reduce_window(
            jax.nn.relu(x + bias), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
        )
    return jnp.add(x.reshape(len(x), -1) @ CLASSIFIER[0], CLASSIFIER[1])


def softmax(x: jax.Array) -> jax.Array:
    return jax.nn.softmax(x)


def layer_norm(x: jax.Array) -> jax.Array:
    centered = x - x.mean(-1, keepdims=True)
    y: jax.Array = (
        centered * jax.lax.rsqrt((centered**2).mean(-1, keepdims=True) + 1e-5) * SCALE + SHIFT
    )
    return y


def byte_product(x: jax.Array) -> jax.Array:
    return jnp.dot(x, BYTES, preferred_element_type=jnp.int32)


SEPARABLE = [
    (_weights(3, 3, 1, i), _weights(1, 1, i, o)) for i, o in ((24, 72), (72, 100), (100, 200))
]
MIXER = [_weights(*shape) for shape in ((49, 200), (200, 49), (160, 600), (600, 160))]


def separable(x: jax.Array) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    for (depthwise, pointwise), stride in zip(SEPARABLE, (1, 2, 1), strict=True):
        x = jax.lax.conv_general_dilated(
            x, depthwise, (stride, stride), "SAME", None, None, layout, x.shape[-1]
        )
        x = jax.nn.relu(
            jax.lax.conv_general_dilated(
                jax.nn.relu(x), pointwise, (1, 1), "SAME", None, None, layout
            )
        )
    return x.mean((1, 2))


def mixer(x: jax.Array) -> jax.Array:
    x += (jax.nn.gelu(jax.nn.standardize(x).mT @ MIXER[0]) @ MIXER[1]).mT
    return jnp.add(x, jax.nn.gelu(jax.nn.standardize(x) @ MIXER[2]) @ MIXER[3])


HEADS, STEPS, STEP, SOFTENING = 4, 10, np.float32(0.01), np.float32(0.1)
ATTENTION = [_weights(256, 256) for _ in range(4)]
GATED = [_weights(*shape) for shape in ((256, 704), (256, 704), (704, 256))]


def decoder(x: jax.Array) -> jax.Array:
    """A block of a language model."""

    def normal(x: jax.Array) -> jax.Array:
        return x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + 1e-5)

    q, k, v = ((normal(x) @ w).reshape(*x.shape[:2], HEADS, -1) for w in ATTENTION[:3])
    x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ ATTENTION[3]
    return jnp.add(x, (jax.nn.silu(normal(x) @ GATED[0]) * (normal(x) @ GATED[1])) @ GATED[2])


def particles(x: jax.Array) -> jax.Array:
    """Where equal masses that start at rest are after a few steps of gravity."""

    def step(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        apart = state[0][None] - state[0][:, None]
        squared = (apart**2).sum(-1, keepdims=True) + SOFTENING
        velocity = state[1] + STEP * (apart / (squared * jnp.sqrt(squared))).sum(1)
        return state[0] + STEP * velocity, velocity

    positions: jax.Array = jax.lax.fori_loop(0, STEPS, step, (x, jnp.zeros_like(x)))[0]
    return positions


def fft(x: jax.Array) -> jax.Array:
    return jnp.fft.fft(x)


def rfft2(x: jax.Array) -> jax.Array:
    return jnp.fft.rfft2(x)


def solve(positive: jax.Array, x: jax.Array) -> jax.Array:
    solution: jax.Array = jnp.linalg.solve(positive, x)
    return solution


def cholesky(positive: jax.Array) -> jax.Array:
    factor: jax.Array = jnp.linalg.cholesky(positive)
    return factor


def qr(positive: jax.Array) -> jax.Array:
    return jnp.stack(jnp.linalg.qr(positive))


def product(x: jax.Array, y: jax.Array) -> jax.Array:
    return x @ y
