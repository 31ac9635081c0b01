"""A step of BlackJAX's No-U-Turn Sampler, for the logistic regression of simulation.py."""

import blackjax
import jax
import jax.numpy as jnp
from jax import Array

from benchmarks.speed.simulation import FEATURES, LABELS


def _log_density(w: Array) -> Array:
    logits = FEATURES @ w
    return jnp.sum(LABELS * logits - jax.nn.softplus(logits)) - w @ w / 2


def step(position: Array, seed: Array) -> Array:
    sampler = blackjax.nuts(_log_density, 0.005, jnp.ones(len(position)))
    state, _ = sampler.step(jax.random.key(seed), sampler.init(position))
    moved: Array = state.position
    return moved
