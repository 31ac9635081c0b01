"""Prey and predators by the Lotka-Volterra equations, solved by diffrax with adaptive steps."""

from typing import NamedTuple

import diffrax
import jax
import jax.numpy as jnp

DURATION, SAMPLES = 5.0, 20


class Rates(NamedTuple):
    birth: jax.Array
    predation: jax.Array
    death: jax.Array
    growth: jax.Array


def _change(_time: jax.Array, populations: jax.Array, rates: Rates) -> jax.Array:
    prey, predators = populations
    return jnp.stack(
        [
            prey * (rates.birth - rates.predation * predators),
            predators * (rates.growth * prey - rates.death),
        ]
    )


def solve(rates: Rates, start: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Both populations at evenly spaced times, and how many steps the solver took."""
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(_change),
        diffrax.Tsit5(),
        t0=0.0,
        t1=DURATION,
        dt0=None,
        y0=start,
        args=rates,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0.0, DURATION, SAMPLES)),
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
    )
    return solution.ys, solution.stats["num_steps"]


def gradient(rates: Rates, start: jax.Array, observed: jax.Array) -> tuple[jax.Array, Rates]:
    """The mean squared error of the solution, and its gradient by the rates."""

    def error(rates: Rates) -> jax.Array:
        return jnp.mean((solve(rates, start)[0] - observed) ** 2)

    loss, slopes = jax.value_and_grad(error)(rates)
    return loss, slopes
