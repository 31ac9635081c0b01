"""Traces the function abstractly, and finds which of its inputs it donates."""

import contextlib
import dataclasses
import functools
import inspect
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from jax_to_ir import errors
from jax_to_ir.errors import UserError
from jax_to_ir.export import (
    equinox_internals,
    flat_function,
    jax_internals,
    open_sizes,
    user_function,
)
from jax_to_ir.export.flat_function import FlatFunction, Leaf
from jax_to_ir.export.spec import Spec
from jax_to_ir.signature import dtypes


@dataclasses.dataclass(frozen=True)
class Traced:
    function: FlatFunction
    jitted: Any
    arguments: list[jax.ShapeDtypeStruct]
    # Of the arrays that the function closes over.
    constant_bytes: int


def trace(spec: Spec) -> Traced:
    function = FlatFunction(spec)
    try:
        return _trace(spec, function)
    except KeyError as error:
        # It asks for params["a.w"] rather than params["a"]["w"], so give it the file's own names.
        keys = [leaf.weight.stored.key for leaf in function.leaves if leaf.weight]
        if not error.args or error.args[0] not in keys:
            if keys:
                error.add_note(f"The weights are: {', '.join(keys[:50])}")
            raise
    except ValueError as error:
        if jax_internals.is_about_a_mapped_while_loop(error):
            raise UserError(
                f"{user_function.location_of(spec.fn)}: checkify cannot handle a check in a while "
                "loop under vmap. Write `error, y = jax.vmap(checkify.checkify(f))(x)` and then "
                "`error.throw()`"
            ) from None
        if not jax_internals.is_pmap_over_too_many(error):
            raise
        place = errors.innermost_user_line(error) or user_function.location_of(spec.fn)
        raise UserError(
            f"{place}: this pmap needs several devices, but a program runs on one. Use jax.vmap, "
            "which takes an axis_name too"
        ) from None
    return _trace(spec, FlatFunction(spec, nest_weights=False))


def abstract_values(leaves: Sequence[Leaf], spec: Spec) -> list[jax.ShapeDtypeStruct]:
    scope = open_sizes.Scope(open_sizes.constraints_for_jax(spec))

    def size(dim: int | str) -> Any:
        return dim if isinstance(dim, int) else jax.export.symbolic_shape(dim, scope=scope)[0]

    specs = [leaf.spec.physical for leaf in leaves]
    return [
        jax.ShapeDtypeStruct(tuple(map(size, s.shape)), dtypes.to_numpy(s.dtype)) for s in specs
    ]


@contextlib.contextmanager
def refusing_narrowed_types() -> Iterator[None]:
    """Makes an error of JAX's warning that the user's code asked for 64 bits and got 32."""
    show: Callable[..., None] = warnings.showwarning

    def check(message: Any, *details: Any) -> None:
        dtype = jax_internals.narrowed_type(str(message))
        frames = [f for f in traceback.extract_stack() if not errors.is_internal(f.filename)]
        if not dtype or not frames or errors.is_library(frames[-1].filename):
            return show(message, *details)
        raise UserError(
            f"{frames[-1].filename}:{frames[-1].lineno}: this asks for {dtype}, which "
            "JAX would narrow to 32 bits. Set x64 = True (--x64), or use a 32-bit type"
        )

    with warnings.catch_warnings():
        warnings.filterwarnings("always", jax_internals.NARROWING_WARNING, append=True)
        warnings.showwarning = check  # type: ignore[assignment]
        yield


def _trace(spec: Spec, function: FlatFunction) -> Traced:
    call: Callable[..., list[Any]] = functools.partial(function)
    _name_after(call, spec.fn, function.inputs)
    arguments = abstract_values(function.inputs, spec)
    jitted = jax.jit(call, keep_unused=True)
    with (
        refusing_narrowed_types(),
        open_sizes.suggesting_constraints(spec),
        jax_internals.allowing_symbolic_padding(),
    ):
        jaxpr = jitted.trace(*arguments).jaxpr
    if not function.functionalizes_checks and jax_internals.has_checks(jaxpr):
        function.functionalizes_checks = True
        return _trace(spec, function)
    if any(isinstance(value, getattr(jax, "Ref", ())) for value in jaxpr.consts):
        raise UserError(
            f"{user_function.location_of(spec.fn)}: the function closes over a jax.Ref, but a "
            "program keeps nothing between calls. Take the state as an argument, with `like:` if "
            "it is to stay a jax.Ref"
        )
    constant_bytes = sum(getattr(value, "nbytes", 0) for value in jaxpr.consts)
    flat_function.check_embedded_size(constant_bytes)
    # JAX ignores the donation of a jit inside a jit, so it moves to the outer one.
    donated = jax_internals.donated_inputs(jaxpr)
    if equinox_internals.is_imported():
        # Under jax.jit, an error_if whose result is unused never raises, and libraries rely on it.
        call = jax_internals.without_dead_code(jaxpr)
        _name_after(call, spec.fn, function.inputs)
    jitted = jax.jit(call, keep_unused=True, donate_argnums=donated)
    return Traced(function, jitted, arguments, constant_bytes)


def _name_after(call: Any, fn: Callable[..., Any], inputs: Sequence[Leaf]) -> None:
    """Makes JAX's messages name the user's function and arguments, not this wrapper's."""
    call.__name__ = call.__qualname__ = re.sub(r"\W", "", user_function.name_of(fn), flags=re.ASCII)
    call.__wrapped__ = fn
    names = [re.sub(r"\W", "_", leaf.name, flags=re.ASCII) for leaf in inputs]
    call.__signature__ = inspect.signature(lambda *arguments: None)
    with contextlib.suppress(ValueError):  # Not every name can be a parameter's.
        call.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        )
