"""Inputs for a parity test, from a module that the exported function does not have."""

import jax.numpy as jnp

from tests.rules import middle


def position():
    return middle.scaled(jnp.array([1.0, -2]))
