"""A pole on a cart, rolled out with RK4 under a sequence of forces, and the gradient of its cost.

A state is (position, angle from upright, velocity, angular velocity), in SI units.
"""

import functools

import jax
import jax.numpy as jnp

CART_MASS = 1.0
POLE_MASS = 0.1
HALF_LENGTH = 0.5
GRAVITY = 9.81
TIME_STEP = 0.01


def derivative(state: jax.Array, force: jax.Array) -> jax.Array:
    _, angle, velocity, spin = state
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    mass = CART_MASS + POLE_MASS
    push = (force + POLE_MASS * HALF_LENGTH * spin**2 * sin) / mass
    angular = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
    linear = push - POLE_MASS * HALF_LENGTH * angular * cos / mass
    return jnp.stack([velocity, spin, linear, angular])


def step(state: jax.Array, force: jax.Array) -> jax.Array:
    k1 = derivative(state, force)
    k2 = derivative(state + TIME_STEP / 2 * k1, force)
    k3 = derivative(state + TIME_STEP / 2 * k2, force)
    k4 = derivative(state + TIME_STEP * k3, force)
    return state + TIME_STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def rollout(state: jax.Array, forces: jax.Array) -> jax.Array:
    """The state after each force."""

    def advance(current: jax.Array, force: jax.Array) -> tuple[jax.Array, jax.Array]:
        following = step(current, force)
        return following, following

    return jax.lax.scan(advance, state, forces)[1]


def cost(state: jax.Array, forces: jax.Array) -> jax.Array:
    penalties = jnp.array([1.0, 10.0, 0.1, 0.1])
    return jnp.mean(rollout(state, forces) ** 2 @ penalties) + 1e-3 * jnp.mean(forces**2)


def cost_and_gradient(state: jax.Array, forces: jax.Array) -> dict[str, jax.Array]:
    value, gradient = jax.value_and_grad(cost, argnums=1)(state, forces)
    return {"cost": value, "gradient": gradient}


@functools.partial(jax.jit, donate_argnames="plan")
def control(state: jax.Array, plan: jax.Array) -> dict[str, jax.Array]:
    """Improves a plan of forces by gradient descent through its rollout, from the current state."""

    def penalty(forces: jax.Array) -> jax.Array:
        states = rollout(state, forces)
        # Where the cart and the pole are heading, which looks past the end of the short plan.
        heading = states @ jnp.array([0.1, 3.0, 0.2, 0.8])
        return jnp.mean(heading**2) + 1e-4 * jnp.mean(forces**2)

    improved = jax.lax.fori_loop(0, 4, lambda _, p: p - 300 * jax.grad(penalty)(p), plan)
    return {"force": improved[0], "plan": improved}


def simulate(state: jax.Array, force: jax.Array) -> jax.Array:
    """The state one millisecond later."""
    return state + 1e-3 * derivative(state, force)
