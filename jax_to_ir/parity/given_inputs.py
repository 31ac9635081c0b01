"""The arrays that a parity test's `inputs` gives: literals, .npy files and Python's values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jax_to_ir.command import literals
from jax_to_ir.errors import UserError
from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.parity import input_keys, npy_files
from jax_to_ir.signature import dotted_names, dtypes, pytrees

_MAX_FAULTS = 10


def read(leaves: Sequence[Leaf], given: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """By name. Of two keys that cover one leaf, the later one gives its value."""
    names = [leaf.name for leaf in leaves]
    input_keys.check(given, names)
    chosen = {name: key for key in given for name in names if input_keys.covers(key, name)}
    arrays: dict[str, np.ndarray] = {}
    for key, value in given.items():
        wanted = [leaf for leaf in leaves if chosen.get(leaf.name) == key]
        if not wanted:
            continue
        if isinstance(value, str) and value.strip().startswith(pytrees.LIKE):
            arrays |= _from_python(key, value.strip(), wanted, names)
        elif key in names:
            arrays |= {leaf.name: _from_text(leaf, value) for leaf in wanted if leaf.name == key}
        else:
            raise UserError(
                f"`inputs` gives one array for {key}, which is a pytree. Set its leaves, such as "
                f'{wanted[0].name}, or take it from Python with "like:module.name"'
            )
    return arrays


def _from_text(leaf: Leaf, value: Any) -> np.ndarray:
    spec = leaf.spec.physical
    if isinstance(value, str) and value.endswith(".npy"):
        array = npy_files.load_as(Path(value), spec.dtype)
    else:
        literal = (
            literals.parse(value, f"the input {leaf.name}") if isinstance(value, str) else value
        )
        array = np.asarray(literal).astype(dtypes.to_numpy(spec.dtype))
    if not _has_shape_of(leaf, array):
        raise UserError(f"`inputs` gives {leaf.name} the shape {list(array.shape)}, not {spec}")
    return array


def _from_python(
    key: str, source: str, wanted: Sequence[Leaf], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """Leaves are matched by name, so a dict can stand for a dataclass."""
    example = dotted_names.import_object(source.removeprefix(pytrees.LIKE))
    if callable(example) and jax.tree_util.all_leaves([example]):
        example = example()
    if key in names and isinstance(example, list | tuple):
        example = np.asarray(example)
    found = {n: v for n, v in pytrees.named_leaves(example, key)[0] if pytrees.is_array(v)}

    arrays, faults = {}, []
    for leaf in wanted:
        try:
            arrays[leaf.name] = _convert(leaf, found.get(leaf.name))
        except UserError as fault:
            faults.append(str(fault))
    known = set(names)
    faults += [f"{name} is no input" for name in found if name not in known]
    if len(faults) > _MAX_FAULTS:
        faults[_MAX_FAULTS:] = [f"and {len(faults) - _MAX_FAULTS} more"]
    if faults:
        raise UserError("\n  ".join([f"in `inputs`, {source} does not fit {key}:", *faults]))
    return arrays


def _convert(leaf: Leaf, value: Any) -> np.ndarray:
    """Floats are rounded, and anything else must fit exactly."""
    if value is None:
        raise UserError(f"it has no array for {leaf.name}, which is {leaf.spec}")
    if isinstance(value, jax.ShapeDtypeStruct):
        raise UserError(f"it has only a shape for {leaf.name}, and no values")
    if isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    array = npy_files.widen(value)
    if array.dtype.kind not in "biufc":
        raise UserError(f"{leaf.name} must be {leaf.spec}, but has the type {array.dtype}")
    if not _has_shape_of(leaf, array):
        raise UserError(f"{leaf.name} must be {leaf.spec}, but has the shape {list(array.shape)}")
    dtype = dtypes.to_numpy(leaf.spec.physical.dtype)
    with np.errstate(all="ignore"):
        converted: np.ndarray = (array if dtype.kind == "c" else array.real).astype(dtype)
    back = npy_files.widen(converted)
    if jnp.issubdtype(dtype, jnp.inexact):
        fits = (np.isfinite(back) == np.isfinite(array)) & ((dtype.kind == "c") | (array.imag == 0))
    else:
        fits = back == array
    if not np.all(fits):
        raise UserError(f"{leaf.name} must be {leaf.spec}, which cannot hold {array[~fits][0]}")
    return converted


def _has_shape_of(leaf: Leaf, array: np.ndarray) -> bool:
    shape = leaf.spec.physical.shape
    return len(array.shape) == len(shape) and all(
        isinstance(dim, str) or dim == size for dim, size in zip(shape, array.shape, strict=True)
    )
