"""A controller that smooths its observations."""

import jax
import jax.numpy as jnp

GAIN = 0.5


def step(state: jax.Array, obs: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The state holds the smoothed observation, and the number of steps."""
    smoothed = state[:3] + GAIN * (obs - state[:3])
    return jnp.append(smoothed, state[3] + 1), -jnp.tanh(smoothed.sum())
