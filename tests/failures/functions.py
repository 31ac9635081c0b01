"""Functions that fail, or print, while they update state in place."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.experimental import checkify


@functools.partial(jax.jit, donate_argnums=0)
def integrate(state, step):
    """The state is small, and its check depends on the update."""
    state = state + step
    return eqx.error_if(state, state.max() > 100, "it has diverged"), jnp.arange(4) * step


@functools.partial(jax.jit, donate_argnums=0)
def append(cache, position):
    """The state is too large to copy in every call."""
    checkify.check(position < len(cache), "there is no row {}", position)
    position = eqx.error_if(position, position < 0, "the row is negative")
    cache = cache.at[position].add(cache[position - 1] + 1, mode="clip")
    return cache, cache[:, 0].sum()


def count(counter, step):
    counter[...] += eqx.error_if(step, step == 0, "it stands still")
    return counter[...] * 2


def counter():
    return jax.new_ref(jnp.zeros(3))


def report(x):
    jax.debug.print("before {:.1f}", x)
    x = eqx.error_if(x, x < 0, "it is negative")
    jax.debug.print("after {}", jnp.stack([x, x + 1]))
    return x
