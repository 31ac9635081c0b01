"""Matches the arrays of a weights file with the leaves of an argument."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.export.weights.stored import Checkpoint, StoredArray
from jax_to_ir.signature import dtypes
from jax_to_ir.signature.shapes import ArraySpec


@dataclasses.dataclass(frozen=True)
class Weight:
    """A stored array, and the type that the function gets it in."""

    argument: str
    stored: StoredArray
    spec: ArraySpec

    def load(self) -> np.ndarray:
        """Floats are rounded, and anything else must fit exactly, as in the C++ loader."""
        value = self.stored.load()
        dtype = dtypes.to_numpy(self.spec.physical.dtype)
        if value.dtype == dtype:
            return value
        with np.errstate(all="ignore"):
            converted = value.astype(dtype)
            if jnp.issubdtype(value.dtype, jnp.inexact) and jnp.issubdtype(dtype, jnp.inexact):
                fits = (np.isfinite(converted) == np.isfinite(value)) & (
                    np.iscomplexobj(converted) | (np.imag(value) == 0)
                )
            else:
                fits = (converted == value) & (converted.astype(value.dtype) == value)
        if not np.all(fits):
            raise UserError(
                f"the weight {self.stored.key} has values that do not fit in {self.spec.dtype}; "
                "give it a wider type in `input_shapes`, with x64 = True for 64 bits"
            )
        return converted


def as_tree(argument: str, checkpoint: Checkpoint, nested: bool) -> Any:
    """The argument, when the file alone gives its structure: `a.0.w` is tree["a"][0]["w"]."""
    weights = {
        array.key: Weight(argument, array, _default_spec(array)) for array in checkpoint.arrays
    }
    if not nested:
        return weights
    if checkpoint.tree is not None:
        return jax.tree.map(lambda array: weights[array.key], checkpoint.tree)
    tree: dict[str, Any] = {}
    for key, weight in weights.items():
        *parents, last = _dotted(key).split(".")
        node = tree
        for part in parents:
            node = node.setdefault(part, {})
            if not isinstance(node, dict):
                return weights
        if node.setdefault(last, weight) is not weight:
            return weights
    return _with_lists(tree)


def match(
    argument: str,
    paths: Sequence[str],
    checkpoint: Checkpoint,
    leaves: Mapping[str, ArraySpec],
    boxed: Collection[str],
) -> dict[str, Weight]:
    """The weight for each of the declared `leaves`, by name. Lists every fault in one error.

    A leaf in `boxed` is the `.value` of a Flax variable, and Flax saves it without that suffix.
    Orbax saves it with the suffix, which a leaf of a pure dict lacks.
    """
    unmatched = {array.key: array for array in checkpoint.arrays}
    keys = {_dotted(key): key for key in unmatched}
    weights, faults = {}, []
    for name, spec in leaves.items():
        key = name.removeprefix(f"{argument}.")
        if name in boxed and _dotted(key) not in keys:
            key = key.removesuffix(".value")
        elif checkpoint.tree is not None and _dotted(key) not in keys:
            key = keys.get(_dotted(key) + ".value", key)
        array = unmatched.pop(key if key in unmatched else keys.get(_dotted(key), key), None)
        if array is None:
            faults.append(f"missing {key}: {spec}")
        elif array.spec.shape != spec.physical.shape:
            faults.append(f"misshapen {key}: {spec} is {array.spec} there")
        else:
            weights[name] = Weight(argument, array, spec)
    faults += [f"extra {key}: {array.spec}" for key, array in unmatched.items()]
    if faults:
        if checkpoint.tree is not None:  # The names of Orbax's files mean nothing.
            paths = [os.path.commonpath(paths)]
        subject = f"{', '.join(paths)} {'do' if len(paths) > 1 else 'does'}"
        raise UserError("\n  ".join([f"{subject} not hold the weights of {argument}:", *faults]))
    return weights


def _default_spec(array: StoredArray) -> ArraySpec:
    # Checkpoints hold step counts and indices as 64-bit integers, which narrow without loss.
    narrows = dtypes.NARROWED if array.is_weakly_typed else ("s64", "u64")
    if array.spec.dtype in narrows and not jax.config.values["jax_enable_x64"]:
        return ArraySpec(dtypes.NARROWED[array.spec.dtype], array.spec.shape)
    return array.spec


def _dotted(key: str) -> str:
    return key.replace("/", ".")


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    indices = [str(index) for index in range(len(node))]
    if node and set(node) == set(indices):
        return [_with_lists(node[index]) for index in indices]
    return {key: _with_lists(child) for key, child in node.items()}
