"""One step of the robot in models/robot, on plain arrays."""

import jax
import jax.numpy as jnp

from models.robot import hopper


def step(qpos: jax.Array, qvel: jax.Array, action: jax.Array) -> jax.Array:
    data = hopper.step(hopper.reset().replace(qpos=qpos, qvel=qvel), action)
    return jnp.concatenate([data.qpos, data.qvel])


steps = jax.vmap(step)
