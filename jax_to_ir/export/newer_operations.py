"""Lowers in older operations what a newer JAX has its own for, and the pinned XLA lacks.

For an export, JAX refuses fma, and rounds exp2 and log2 even where their results are exact."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jax_to_ir.export import jax_internals


def lowering_rules() -> list[tuple[Any, Any]]:
    functions: dict[str, Callable[..., jax.Array]] = {"exp2": _exp2, "fma": _fma, "log2": _log2}
    return jax_internals.rules_for_newer_operations(
        {name: functools.partial(_in_at_least_32_bits, fn) for name, fn in functions.items()}
    )


def _in_at_least_32_bits(fn: Callable[..., jax.Array], *operands: jax.Array, **_: Any) -> jax.Array:
    dtype = operands[0].dtype
    wide = dtype if dtype.itemsize >= 4 else jnp.float32
    return fn(*(operand.astype(wide) for operand in operands)).astype(dtype)


def _exp2(x: jax.Array) -> jax.Array:
    if jnp.iscomplexobj(x):
        return jnp.exp(x * math.log(2))
    limits = jnp.finfo(x.dtype)
    whole = jnp.clip(jnp.round(x), 2 * limits.minexp, -2 * limits.minexp)
    power, exponent = jnp.exp((x - whole) * math.log(2)), whole.astype(f"i{x.itemsize}")
    # In two steps, because the whole factor may be out of range.
    for part in (exponent >> 1, exponent - (exponent >> 1)):
        power *= lax.bitcast_convert_type((part + limits.maxexp - 1) << limits.nmant, x.dtype)
    return power


def _log2(x: jax.Array) -> jax.Array:
    if jnp.iscomplexobj(x):
        return jnp.log(x) / math.log(2)
    fraction, exponent = jnp.frexp(x)
    is_small = fraction < math.sqrt(0.5)
    logarithm = jnp.log(jnp.where(is_small, 2 * fraction, fraction)) / math.log(2)
    return logarithm + (exponent - is_small).astype(x.dtype)


def _fma(a: jax.Array, b: jax.Array, c: jax.Array) -> jax.Array:
    """The products of halves are exact, and what adding each one loses is added at the end."""
    total, lost = c, jnp.zeros_like(c)
    for term in (x * y for x in _halves(a) for y in _halves(b)):
        earlier, total = total, total + term
        taken = total - earlier
        lost += (earlier - (total - taken)) + (term - taken)
    exact, plain = total + lost, a * b + c
    return jnp.where(jnp.isfinite(exact) & ((exact != 0) | (plain != 0)), exact, plain)


def _halves(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    limits = jnp.finfo(x.dtype)
    high = lax.reduce_precision(x, limits.nexp, (limits.nmant - 1) // 2)
    return high, x - high
