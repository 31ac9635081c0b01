"""What any implementation of a function has to do, as peak.cc takes it."""

from collections.abc import Callable, Sequence
from typing import Any

import jax

from jax_to_ir.hlo import costs, parser


def of(fn: Callable[..., Any], arguments: Sequence[Any]) -> dict[str, int]:
    """Its FLOPs, and the bytes of its weights, inputs and results. Nothing, with an open loop."""
    traced = jax.jit(fn).trace(*arguments)
    tally = costs.of_module(parser.parse(traced.lower().as_text("hlo")))
    if any(each["what"] == "open_loop" for each in tally.unknowns):
        return {}
    jaxpr = traced.jaxpr.jaxpr
    read = [each for each in (*jaxpr.constvars, *jaxpr.invars) if _is_read_whole(jaxpr, each)]
    moved = sum(each.aval.size * each.aval.dtype.itemsize for each in (*read, *jaxpr.outvars))
    return {"arithmetic": tally.total("useful_flops"), "memory": moved}


def _is_read_whole(jaxpr: Any, array: Any) -> bool:
    """A table of embeddings is not."""
    for equation in jaxpr.eqns:
        for number in (n for n, each in enumerate(equation.invars) if each is array):
            if equation.primitive.name == "jit":
                inner = equation.params["jaxpr"].jaxpr
                if _is_read_whole(inner, inner.invars[number]):
                    return True
            elif number or equation.primitive.name not in ("dynamic_slice", "gather", "slice"):
                return True
    return False
