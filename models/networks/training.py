"""Fits a sine with Optax. C++ holds the state, and loops over `step`."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

OPTIMIZER = optax.adam(0.02)


class State(NamedTuple):
    params: dict[str, jax.Array]
    optimizer: optax.OptState
    key: jax.Array
    loss: jax.Array


def initial_state() -> State:
    first, second, third, key = jax.random.split(jax.random.key(0), 4)
    params = {
        "slopes": jax.random.normal(first, (16,)),
        "offsets": jax.random.normal(second, (16,)),
        "shares": jax.random.normal(third, (16,)) / 4,
    }
    return State(params, OPTIMIZER.init(params), key, jnp.float32(0))


def loss_of(params: dict[str, jax.Array], x: jax.Array) -> jax.Array:
    predicted = jnp.tanh(x[:, None] * params["slopes"] + params["offsets"]) @ params["shares"]
    return jnp.mean((predicted - jnp.sin(x)) ** 2)


@functools.partial(jax.jit, donate_argnums=0)
def step(state: State) -> State:
    key, batch_key = jax.random.split(state.key)
    x = jax.random.uniform(batch_key, (64,), minval=-3, maxval=3)
    loss, gradients = jax.value_and_grad(loss_of)(state.params, x)
    updates, optimizer = OPTIMIZER.update(gradients, state.optimizer)
    return State(optax.apply_updates(state.params, updates), optimizer, key, loss)
