"""Calls a function with arguments that are known by name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError, suggest

_Parameter = inspect.Parameter
_POSITIONAL = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)


def bind(fn: Callable[..., Any], names: Sequence[str]) -> Callable[[Mapping[str, Any]], Any]:
    """Checks `names` against `fn`, and returns a function that calls it with their values.

    Arguments go by position where they can, because jax.grad and jax.vmap count positions.
    """
    if not callable(fn):
        raise UserError(f"`fn` must name a function, but names a {type(fn).__name__}")
    try:
        parameters = list(inspect.signature(fn).parameters.values())
    except (TypeError, ValueError):
        return lambda values: fn(**values)

    named = {p.name: p for p in parameters if p.kind not in _VARIADIC}
    kinds = {p.kind for p in parameters}
    unknown = [name for name in names if name not in named]
    missing = [p.name for p in named.values() if p.name not in names and p.default is p.empty]
    if unknown and not kinds & set(_VARIADIC):
        raise UserError(
            f"{name_of(fn)} has no argument {unknown[0]!r}.{suggest(unknown[0], missing or named)} "
            f"Its arguments are: {', '.join(named)}"
        )
    # A decorator may supply arguments itself, so only a plain function is held to its signature.
    if missing and not hasattr(fn, "__wrapped__"):
        raise UserError(
            f"{name_of(fn)} needs {', '.join(missing)}; add each to `input_shapes` or `constants`"
        )

    rest = unknown if _Parameter.VAR_KEYWORD not in kinds else []
    leading = _leading([p for p in parameters if p.kind in _POSITIONAL], names, bool(rest))
    if not _takes_positions(fn, len(leading) + len(rest)):
        leading, rest = [], []
    by_position = {p.name for p in leading} | set(rest)

    def call(values: Mapping[str, Any]) -> Any:
        return fn(
            *(values.get(p.name, p.default) for p in leading),
            *(values[name] for name in rest),
            **{name: value for name, value in values.items() if name not in by_position},
        )

    return call


def name_of(fn: Callable[..., Any]) -> str:
    return getattr(fn, "__name__", None) or getattr(getattr(fn, "func", fn), "__name__", "fn")


def location_of(fn: Callable[..., Any]) -> str:
    """Where the function is defined, for a fault that no operation owns."""
    code = getattr(inspect.unwrap(fn), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else name_of(fn)


def _leading(positional: list[_Parameter], names: Sequence[str], all_: bool) -> list[_Parameter]:
    """The parameters to pass by position: up to the first gap that a keyword can bridge."""
    for index, parameter in enumerate(positional):
        if parameter.name in names:
            continue
        later = positional[index:]
        forced = all_ or any(p.kind is p.POSITIONAL_ONLY and p.name in names for p in later)
        if not forced or parameter.default is parameter.empty:
            return positional[:index]
    return positional


def _takes_positions(fn: Callable[..., Any], count: int) -> bool:
    """False for a decorator that shows its function's signature but takes only keywords."""
    try:
        inspect.signature(fn, follow_wrapped=False).bind_partial(*range(count))
    except TypeError:
        return False
    except ValueError:
        pass
    return True
