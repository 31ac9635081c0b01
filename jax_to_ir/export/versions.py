"""Which versions of JAX and StableHLO this tool works with."""

import re

from jax_to_ir.errors import UserError

# //tests/drift runs these two, and the pinned one between them.
OLDEST_JAX = "0.10.2"
NEWEST_JAX = "0.12.2"
RANGE = f"rules_jax works with jax {OLDEST_JAX} to {NEWEST_JAX}"


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def check_jax(version: str) -> str | None:
    """Refuses a jax that is too old. For a newer one than was tested, returns what to say."""
    if numbers(version) < numbers(OLDEST_JAX):
        raise UserError(f"jax {version} is too old: {RANGE}")
    if numbers(version) > numbers(NEWEST_JAX):
        return (
            f"jax {version} is newer than any that was tested: {RANGE}. "
            "Pin one of those, or update rules_jax"
        )
    return None
