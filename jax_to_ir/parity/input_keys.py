"""Which inputs, and which methods, each key of a parity test's `inputs` stands for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError, suggest


def covers(key: str, name: str) -> bool:
    """A key is the name of an input, or that of a pytree with the input in it."""
    return name == key or name.startswith(key + ".")


def in_order(given: Mapping[str, Any]) -> dict[str, Any]:
    """With each part of a pytree after the whole, which it overrides."""
    return {key: given[key] for key in sorted(given, key=len)}


def check(keys: Iterable[str], names: Sequence[str], owner: str = "") -> None:
    for key in keys:
        if not any(covers(key, name) for name in names):
            parts = [name.split(".") for name in names]
            known = {".".join(p[: i + 1]) for p in parts for i in range(len(p))}
            raise UserError(
                f"`inputs` sets {key}, which is no input{owner}.{suggest(key, sorted(known))}"
            )


def by_method(
    given: Mapping[str, Any], names: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, Any]]:
    """Each method's share. `Step.x` is the `x` of Step alone, and overrides any key for all."""
    if whole := sorted(given.keys() & names.keys() - {n.split(".")[0] for n in _all(names)}):
        raise UserError(
            f"`inputs` sets {whole[0]}, which is a method. Name one of its inputs, as in "
            f"{whole[0]}.{(names[whole[0]] or ['x'])[0].split('.')[0]}"
        )
    qualified = [f"{method}.{name}" for method in names for name in names[method]]
    check(given, _all(names) + qualified, " of any method")

    shares = {}
    for method, inputs in names.items():
        prefix = f"{method}."
        own = {key.removeprefix(prefix): given[key] for key in given if key.startswith(prefix)}
        shared = {key: value for key, value in given.items() if key not in own}
        shares[method] = {
            key: value
            for key, value in (in_order(shared) | in_order(own)).items()
            if any(covers(key, name) for name in inputs)
        }
    return shares


def _all(names: Mapping[str, Sequence[str]]) -> list[str]:
    return [name for inputs in names.values() for name in inputs]
