"""A one-legged robot in MuJoCo MJX, and the policy that drives it."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from models.robot import policy

DESCRIPTION = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("hopper.xml")))
MODEL = mjx.put_model(DESCRIPTION)


def reset() -> mjx.Data:
    """The robot at rest, 20 cm above the floor."""
    return mjx.make_data(MODEL)


def act(params: dict[str, Any], data: mjx.Data) -> jax.Array:
    return policy.restore(params)(jnp.concatenate([data.qpos[1:], data.qvel]))


def step(data: mjx.Data, action: jax.Array) -> mjx.Data:
    return mjx.step(MODEL, data.replace(ctrl=action))


def landing() -> mjx.Data:
    """For the parity test: a state in which the foot is pressed against the floor."""
    return reset().replace(
        qpos=jnp.array([0.1, -0.19, 0.05, -0.15, 0.2, -0.05]),
        qvel=jnp.array([0.3, -1.0, 0.2, -0.4, 0.5, 0.1]),
    )
