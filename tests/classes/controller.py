"""The methods of the class that these tests call. `python controller.py` writes its weights."""

import functools
import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify

HIDDEN = 96


class Filter(NamedTuple):
    mean: jax.Array
    variance: jax.Array


def reset(seed):
    memory = jax.random.normal(jax.random.key(seed), (2, HIDDEN))
    return {
        "filter": Filter(jnp.zeros(4), jnp.ones(4)),
        "memory": (memory[0], memory[1]),
        "steps": jnp.int32(0),
        "unused": jnp.zeros(0),
    }


def initial():
    return reset(0)


def step(params, state, obs):
    """Each part of the new state is made of another part of the old one."""
    mean, variance = state["filter"]
    recent, older = state["memory"]
    hidden = jnp.tanh((obs - mean) @ params["encoder"] + older @ params["recurrent"])
    following = {
        "filter": Filter(variance * obs, mean + obs * obs),
        "memory": (hidden, recent),
        "steps": state["steps"] + 1,
        "unused": state["unused"],
    }
    return following, hidden @ params["head"]["w"] + params["head"]["b"]


def initial_batch():
    return jax.vmap(reset)(jnp.arange(8))


step_batch = jax.vmap(step, (None, 0, 0))


@functools.partial(jax.jit, donate_argnums=0)
def shift(filter: Filter, offset):
    return Filter(filter.variance + offset, filter.mean[::-1] * 2)


def scale(matrix, factor):
    return matrix * factor, matrix.sum()


def root(x):
    checkify.check(x >= 0, "{} is negative", x)
    return jnp.sqrt(x)


def weights(seed):
    shapes = {"encoder": (4, HIDDEN), "recurrent": (HIDDEN, HIDDEN), "head.w": (HIDDEN, 2)}
    rng = np.random.default_rng(seed)
    return {k: rng.normal(0, 0.1, s).astype("f4") for k, s in (shapes | {"head.b": (2,)}).items()}


if __name__ == "__main__":
    for seed, path in enumerate(sys.argv[1:]):
        np.savez(path, **weights(seed))
