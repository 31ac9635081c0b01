"""A whole step of training the transformer of training.py, with Optax."""

import jax
import jax.numpy as jnp
import optax

from benchmarks.speed import training
from benchmarks.speed.training_weights import LAYERS

OPTIMIZER = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))


def step(x: jax.Array, shift: jax.Array) -> jax.Array:
    """The new weights and moments, from a state that is not known at build time."""
    params = training.perturbed(LAYERS, shift)
    state = optax.tree.set(OPTIMIZER.init(params), mu=params, nu=jax.tree.map(jnp.square, params))
    gradients = jax.grad(training.transformer_loss)(params, x)
    updates, state = OPTIMIZER.update(gradients, state, params)
    moments = [optax.tree.get(state, name) for name in ("mu", "nu")]
    return training.flat([optax.apply_updates(params, updates), moments])
