"""Seeded inputs for a function, and what jax.jit makes of them."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.export import checks, equinox_internals
from jax_to_ir.export.flat_function import FlatFunction
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import constraints, dtypes
from jax_to_ir.signature.shapes import ArraySpec


@dataclasses.dataclass(frozen=True)
class Case:
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    # If C++ must report an error in place of the outputs: what it says around its values.
    failure: list[str] | None


def cases(
    function: FlatFunction, given: Mapping[str, np.ndarray], is_method: bool
) -> Iterator[Case]:
    """Two cases, with other values and other sizes, and four more if those have bounds. `given`
    fixes some of the inputs, and if it fixes them all, there is one case. An error that a method
    returns is its Status."""
    fixed = {
        leaf.name: leaf.weight.load() if leaf.weight else given[leaf.name]
        for leaf in function.inputs
        if leaf.weight or leaf.name in given
    }
    symbols = sorted({symbol for leaf in function.inputs for symbol in leaf.spec.symbols})
    known = {
        dim: size
        for leaf in function.inputs
        if leaf.name in fixed
        for dim, size in zip(leaf.spec.shape, fixed[leaf.name].shape, strict=False)
        if isinstance(dim, str)
    }
    jitted = jax.jit(function)
    is_random = len(fixed) < len(function.inputs)
    conditions, known = function.spec.parsed_constraints, {**function.spec.dims, **known}
    usual = [
        constraints.example_sizes(
            conditions, {name: 3 + 2 * seed + i for i, name in enumerate(symbols)}, known
        )
        for seed in ((0, 1) if is_random else (0,))
    ]
    free = [
        name for name in symbols if not any(name in ArraySpec("", (dim,)).symbols for dim in known)
    ]
    extremes = constraints.extreme_sizes(conditions, usual[0], free)
    for seed, sizes in enumerate(usual + extremes):
        # NaN equals NaN here, so it would prove nothing. Positive inputs suit log and sqrt.
        for signed in (True, False) if is_random else (True,):
            rng = np.random.default_rng(seed)
            inputs = {
                leaf.name: fixed[leaf.name]
                if leaf.name in fixed
                else random_array(rng, leaf.spec.with_sizes(sizes), signed)
                for leaf in function.inputs
            }
            case = _case(function, inputs, jitted, is_method)
            if case.failure is None and not any(np.isnan(v).any() for v in case.outputs.values()):
                break
        if is_random and seed < len(usual):
            _check_is_telling(case)
        yield case


def _case(
    function: FlatFunction, inputs: dict[str, np.ndarray], jitted: Any, is_method: bool
) -> Case:
    try:
        with _without_logging():
            results = jax.block_until_ready(jitted(*inputs.values()))
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if (message := equinox_internals.message_in(error)) is None:
            raise
        return Case(inputs, {}, [message])
    errors = [error for error in function.errors if is_method or error.kind == "hidden"]
    unseen = {index for error in errors for index in error.indices}
    outputs = {
        leaf.name: npy_files.widen(result)
        for index, (leaf, result) in enumerate(zip(function.outputs, results, strict=True))
        if index not in unseen
    }
    failures = (error.among(results).get_exception() for error in errors)
    return Case(inputs, outputs, next(map(checks.texts_of, filter(None, failures)), None))


@contextlib.contextmanager
def _without_logging() -> Iterator[None]:
    """JAX logs the traceback of a callback that raises, besides raising."""
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _check_is_telling(case: Case) -> None:
    if case.failure is not None:
        text = "...".join(case.failure)
        raise UserError(
            "a check fails on seeded inputs, so the test would compare no results. Give it "
            f"suitable values in `inputs`. The check says: {text}"
        )
    for name, value in case.outputs.items():
        if value.size and np.isnan(value).all():
            raise UserError(
                f"jax.jit gives only NaN for {name} on seeded inputs, so the test would prove "
                "nothing. Give it suitable values in `inputs`"
            )


def random_array(rng: np.random.Generator, spec: ArraySpec, signed: bool = True) -> np.ndarray:
    """Never zero: floats have magnitudes from 0.5 to 1.5, and integers are 1 to 3."""
    dtype = dtypes.to_numpy(spec.physical.dtype)
    shape = tuple(map(int, spec.physical.shape))

    def floats() -> Any:
        return rng.uniform(0.5, 1.5, shape) * (rng.choice([-1, 1], shape) if signed else 1)

    if spec.dtype in dtypes.KEYS:
        values = rng.integers(1, 2**32, shape)
    elif spec.dtype == "pred":
        values = np.array(rng.random(shape) < 0.5)
        values.flat[:1] = True
    elif jnp.issubdtype(dtype, jnp.integer):
        highest = min(3, int(jnp.iinfo(dtype).max))
        values = rng.integers(1, highest + 1, shape) if highest else np.full(shape, -1)
    elif jnp.issubdtype(dtype, jnp.complexfloating):
        values = floats() + 1j * floats()
    else:
        values = np.abs(floats()) if spec.dtype == "f8e8m0fnu" else floats()
    return np.asarray(values).astype(dtype)
