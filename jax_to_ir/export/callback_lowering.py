"""Lowers the two callbacks that need no Python: jax.debug.print, and Equinox's error_if.

Each becomes a custom call, which mlir/status.py then puts in order."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jax_to_ir.errors import UserError
from jax_to_ir.export import equinox_internals, jax_internals, messages
from jax_to_ir.export.jax_internals import ir, stablehlo
from jax_to_ir.signature.call_targets import PRINT

# It takes the index of its message, and has the list of messages as JSON.
RAISE = "rules_jax.raise"


def lowering_rules() -> list[tuple[Any, Any]]:
    return jax_internals.rules_for_callbacks(_printable, _print, _pure_callback)


def _print(format_line: Callable[[Sequence[Any]], str], operands: Sequence[Any]) -> None:
    placeholders = list(map(messages.Placeholder, range(len(operands))))
    try:
        parts = messages.parts_of(format_line(placeholders))
    except messages.FORMAT_ERRORS as error:
        raise UserError(
            f"C++ cannot format this line of jax.debug.print ({error}). Compute what each field "
            "shows in JAX, and pass that as an argument"
        ) from None
    config = ir.StringAttr.get(json.dumps(parts))
    stablehlo.custom_call([], operands, PRINT, has_side_effect=True, backend_config=config)


def _printable(value: jax.Array) -> jax.Array:
    """The same numbers, in a type that has at least a byte for each and that C++ can print."""
    if jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        return jax.random.key_data(value)
    if jnp.issubdtype(value.dtype, jnp.floating) and jnp.finfo(value.dtype).bits < 16:
        return value.astype(jnp.float32)
    if jnp.issubdtype(value.dtype, jnp.integer) and jnp.iinfo(value.dtype).bits < 8:
        return value.astype(jnp.int8)
    return value


def _pure_callback(
    callback: Callable[..., Any], operands: Sequence[Any], result_types: Sequence[Any]
) -> Sequence[Any] | None:
    if equinox_internals.follows_the_error(callback):
        return operands[:-1]
    if (texts := equinox_internals.messages_of(callback)) is None:
        return None
    config = ir.StringAttr.get(json.dumps(texts))
    call = stablehlo.CustomCallOp(result_types, operands, RAISE, backend_config=config)
    return list(call.results)
