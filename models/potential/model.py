"""A message-passing potential with seeded weights, for molecules of any size."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

SPECIES, FEATURES, BASIS, LAYERS, CUTOFF = 10, 64, 16, 3, 5.0
_RNG = np.random.default_rng(0)


def _dense(inputs: int, outputs: int) -> Any:
    return (_RNG.normal(size=(inputs, outputs)) / inputs**0.5).astype(np.float32)


EMBEDDING, READOUT = _dense(SPECIES, FEATURES), _dense(FEATURES, 1)[:, 0]
BLOCKS = [
    {"filter": _dense(BASIS, FEATURES)} | {key: _dense(FEATURES, FEATURES) for key in ("in", "out")}
    for _ in range(LAYERS)
]


def energy(positions: Array, species: Array, senders: Array, receivers: Array) -> Array:
    """Each edge goes from a sender to a receiver that is within the cutoff."""
    apart = positions[receivers] - positions[senders]
    distance = jnp.sqrt((apart**2).sum(-1, keepdims=True) + 1e-2)
    envelope = jnp.where(distance < CUTOFF, 0.5 + 0.5 * jnp.cos(jnp.pi * distance / CUTOFF), 0)
    basis = jnp.sin(jnp.arange(1, BASIS + 1) * jnp.pi * distance / CUTOFF) / distance * envelope
    features = jnp.asarray(EMBEDDING)[species]
    for block in BLOCKS:
        messages = (features @ block["in"])[senders] * (basis @ block["filter"])
        received = jax.ops.segment_sum(messages, receivers, positions.shape[0])
        features += jax.nn.silu(received / 4) @ block["out"]
    total: Array = (features @ READOUT).sum()
    return total


def energy_and_forces(
    positions: Array, species: Array, senders: Array, receivers: Array
) -> tuple[Array, Array]:
    total, slopes = jax.value_and_grad(energy)(positions, species, senders, receivers)
    return total, -slopes
