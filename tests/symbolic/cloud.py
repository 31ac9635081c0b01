"""The methods of a class of point clouds. `python cloud.py FILE` writes its weights."""

import functools
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify


def embed(params, points):
    features = jnp.tanh((points - points.mean(0)) @ params["w"])
    return features, jax.nn.softmax(features[:, 0])


@functools.partial(jax.jit, donate_argnums=0)
def advance(state, dt):
    checkify.check(dt > 0, "{} is no time step", dt)
    position = state["position"] + dt * state["velocity"]
    return {"position": position, "steps": state["steps"] + 1, "velocity": state["velocity"][::-1]}


def pairs(x, y):
    return (x[:, None] / y).ravel()


def quads(x):
    return x.reshape(-1, 4).sum(1)


def norm(x):
    return jnp.sqrt(x @ x)


if __name__ == "__main__":
    np.savez(sys.argv[1], w=np.random.default_rng(0).normal(size=(3, 64)).astype("f4"))
