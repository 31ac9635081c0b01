"""Control, simulation, sampling and graphs."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from models.potential import model as potential

_RNG = np.random.default_rng(0)
SPECIES = _RNG.integers(0, potential.SPECIES, 500, np.int32)
FEATURES = _RNG.normal(size=(2000, 16)).astype(np.float32)
LABELS = (FEATURES[:, 0] + _RNG.normal(size=2000) > 0).astype(np.float32)


def forces(positions: Array, senders: Array, receivers: Array) -> Array:
    return potential.energy_and_forces(positions, jnp.asarray(SPECIES), senders, receivers)[1]


def _bicycle(state: Array, action: Array) -> Array:
    x, y, heading, speed = state
    turn = speed * jnp.tan(0.5 * jnp.tanh(action[1])) / 2.5
    rates = jnp.stack([speed * jnp.cos(heading), speed * jnp.sin(heading), turn, action[0]])
    return state + 0.1 * rates


def _cost(state: Array, action: Array) -> Array:
    distance = (state[0] - 5) ** 2 + (state[1] - 2) ** 2
    return jnp.log1p(distance) + 0.01 * jnp.sum(action**2)


def sampling_control(state: Array, plan: Array, seed: Array) -> Array:
    """MPPI: the average of 1,024 noisy plans, weighted by their costs."""

    def total_cost(actions: Array) -> Array:
        def step(state: Array, action: Array) -> tuple[Array, Array]:
            following = _bicycle(state, action)
            return following, _cost(following, action)

        return jax.lax.scan(step, state, actions)[1].sum()

    plans = plan + 0.5 * jax.random.normal(jax.random.key(seed), (1024, *plan.shape))
    return jnp.einsum("n,nta->ta", jax.nn.softmax(-jax.vmap(total_cost)(plans)), plans)


def ilqr(state: Array, plan: Array) -> Array:
    """Five iterations, with a fixed step."""
    State = tuple[Array, Array]

    def backward(value: State, point: State) -> tuple[State, State]:
        (slope, curvature), (x, u) = value, point
        a, b = jax.jacfwd(_bicycle, (0, 1))(x, u)
        cost_x, cost_u = jax.grad(_cost, (0, 1))(x, u)
        uu, ux = b.T @ curvature @ b + jnp.eye(2), b.T @ curvature @ a
        shift, gain = -jnp.linalg.solve(uu, cost_u + b.T @ slope), -jnp.linalg.solve(uu, ux)
        value = cost_x + a.T @ slope + ux.T @ shift, jnp.eye(4) + a.T @ curvature @ a + ux.T @ gain
        return value, (shift, gain)

    def forward(x: Array, point: tuple[Array, ...]) -> tuple[Array, Array]:
        old_x, old_u, shift, gain = point
        u = old_u + 0.5 * shift + gain @ (x - old_x)
        return _bicycle(x, u), u

    def iteration(_: int, plan: Array) -> Array:
        states = jax.lax.scan(lambda x, u: (_bicycle(x, u), x), state, plan)[1]
        policy = jax.lax.scan(backward, (jnp.zeros(4), jnp.eye(4)), (states, plan), reverse=True)[1]
        return jax.lax.scan(forward, state, (states, plan, *policy))[1]

    improved: Array = jax.lax.fori_loop(0, 5, iteration, plan)
    return improved


def stencil(field: Array) -> Array:
    """Fifty steps of a reaction and diffusion on a torus."""

    def step(_: int, u: Array) -> Array:
        around = sum(jnp.roll(u, shift, axis) for axis in (0, 1) for shift in (1, -1))
        return u + 0.1 * (around - 4 * u) + 0.01 * (u - u**3)

    last: Array = jax.lax.fori_loop(0, 50, step, field)
    return last


def hamiltonian_step(weights: Array, seed: Array) -> Array:
    """One step of Hamiltonian Monte Carlo for a logistic regression, in each chain."""

    def energy(w: Array) -> Array:
        logits = FEATURES @ w
        return jnp.sum(jax.nn.softplus(logits) - LABELS * logits) + w @ w / 2

    def leapfrog(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = state[0] + 0.002 * state[1]
        momentum = state[1] - 0.004 * jax.grad(energy)(middle)
        return middle + 0.002 * momentum, momentum

    def chain(w: Array, key: Array) -> Array:
        first, second = jax.random.split(key)
        momentum = jax.random.normal(first, w.shape)
        moved, after = jax.lax.fori_loop(0, 10, leapfrog, (w, momentum))
        gain = energy(w) - energy(moved) + (momentum @ momentum - after @ after) / 2
        return jnp.where(jnp.log(jax.random.uniform(second)) < gain, moved, w)

    return jax.vmap(chain)(weights, jax.random.split(jax.random.key(seed), len(weights)))


def normal(seed: Array) -> Array:
    return jax.random.normal(jax.random.key(seed), (512, 512))


def cumsum(x: Array) -> Array:
    return jnp.cumsum(x, axis=-1)


def polar(x: Array) -> Array:
    """Brightens a picture's points by their direction."""
    radius, angle = jnp.hypot(x[0], x[1]), jnp.arctan2(x[1], x[0])
    return radius**2.2 * jnp.cos(3 * angle) + jnp.arccos(jnp.tanh(radius))
