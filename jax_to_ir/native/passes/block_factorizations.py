"""Gives large factorizations and triangular solves the routines that do their work in matmuls."""

import dataclasses

from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Factorization

# The size from which each gains more than the set-up of its matmuls costs.
_LEAST_SIZES = {"potrf": 24, "getrf": 24, "trsm": 16, "geqrf": 24, "orgqr": 16}
_MOST_REFLECTORS = 32


def block_factorizations(plan: Plan) -> Plan:
    # Without vectors and a cache, blocks would only make the code larger.
    return plan if plan.options.target.is_bare_metal else plan.map_steps(Factorization, _blocked)


def _blocked(step: Factorization) -> Factorization:
    if step.routine not in _LEAST_SIZES or not step.results[0].size:
        return step
    size = min(map(most, step.arguments[0].shape[-2:]))
    if size < _LEAST_SIZES[step.routine]:
        return step
    reflectors = (
        (_MOST_REFLECTORS if size > 128 else 16) if step.routine in ("geqrf", "orgqr") else None
    )
    return dataclasses.replace(step, is_blocked=True, reflectors=reflectors)
