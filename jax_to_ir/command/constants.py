"""The values of --constants and --evaled_constants."""

from typing import Any

import jax.numpy as jnp

from jax_to_ir.command import literals
from jax_to_ir.errors import UserError


def parse(plain_text: str, evaled_text: str) -> dict[str, Any]:
    """Both flags as one dict, lists still being lists."""
    plain = _parse_dict(plain_text, "--constants")
    evaled = {
        name: literals.parse(value, f"the constant {name}") if isinstance(value, str) else value
        for name, value in _parse_dict(evaled_text, "--evaled_constants").items()
    }
    if both := sorted(map(str, plain.keys() & evaled.keys())):
        raise UserError(
            f"Argument appears in both --constants and --evaled_constants: {', '.join(both)}"
        )
    return plain | evaled


def with_arrays(value: Any, name: str) -> Any:
    """`value`, with each list of numbers in it made an array."""
    if isinstance(value, dict):
        return {key: with_arrays(item, f"{name}.{key}") for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if isinstance(value, tuple) or not _is_numeric(value):
        return type(value)(with_arrays(item, f"{name}.{i}") for i, item in enumerate(value))
    try:
        return jnp.asarray(value)
    except OverflowError:
        raise UserError(
            f"the constant {name} has an integer that is too large; for 64 bits set x64 = True"
        ) from None
    except (TypeError, ValueError):
        raise UserError(
            f"the constant {name} is a list whose rows differ in length, so it cannot be an "
            "array; write a tuple of lists"
        ) from None


def list_hint(constants: dict[str, Any]) -> str | None:
    """Advice for a failure that comes of an array where the function wanted a static value."""
    for name, value in constants.items():
        if isinstance(value, list) and all(isinstance(item, int) for item in value):
            return (
                f"The constant {name} is a list, and lists become arrays. If it is a static value, "
                f"such as axes or a shape, write a tuple: {str(tuple(value))[:80]}"
            )
        if isinstance(value, dict) and (
            hint := list_hint({f"{name}.{key}": item for key, item in value.items()})
        ):
            return hint
    return None


def _parse_dict(text: str, flag: str) -> dict[str, Any]:
    value = literals.parse(text, flag)
    if not isinstance(value, dict):
        raise UserError(f'{flag} must be a dict such as {{"z": 3.14}}, not {text[:200]}')
    return value


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_numeric(item) for item in value)
    return isinstance(value, int | float | complex)
