"""Turns what `input_shapes` says about an argument into a pytree, and names its leaves."""

import dataclasses
import typing
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.signature import dotted_names, dtypes, shapes
from jax_to_ir.signature.shapes import ArraySpec

LIKE = "like:"


def leaves_with_paths(tree: Any, root: str) -> tuple[list[tuple[tuple[str, ...], Any]], Any]:
    """The leaves with the keys that lead to them, from `root` on, and the tree's structure."""
    try:
        leaves, structure = jax.tree_util.tree_flatten_with_path(tree)
    except (TypeError, ValueError) as error:
        raise UserError(f"{root} is not a valid pytree: {error}") from None
    return [((root, *map(_key_name, path)), leaf) for path, leaf in leaves], structure


def named_leaves(tree: Any, root: str) -> tuple[list[tuple[str, Any]], Any]:
    """The leaves with their dotted names, and the tree's structure."""
    leaves, structure = leaves_with_paths(tree, root)
    return [(".".join(path), leaf) for path, leaf in leaves], structure


def boxed_leaves(tree: Any, root: str) -> set[str]:
    """The names of the leaves that are an object's attribute `value`, as in a Flax variable."""
    return {
        _dotted_name(root, path)
        for path, _ in jax.tree_util.tree_leaves_with_path(tree)
        if path[-1:] == (jax.tree_util.GetAttrKey("value"),)
    }


def spec_of(array: Any, name: str) -> ArraySpec:
    dtype = dtypes.name_of(array.dtype)
    if dtype is None:
        raise UserError(f"{name} has the type {array.dtype}, which XLA cannot pass; convert it")
    return ArraySpec(dtype, tuple(d if isinstance(d, int) else str(d) for d in array.shape))


def is_array(value: Any) -> bool:
    return isinstance(value, int | float | complex) or (
        hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, type)
    )


def from_description(description: Any, name: str, annotation: Any = None) -> Any:
    """A pytree whose arrays are ArraySpecs. Any other leaf is passed to the function as it is."""
    if isinstance(description, str):
        if description.strip().startswith(LIKE):
            return _like(dotted_names.import_object(description.strip().removeprefix(LIKE)), name)
        try:
            return shapes.parse(description)
        except UserError as error:
            raise UserError(f"input {name}: {error}") from None
    if description is None:
        return None
    if hasattr(description, "shape") and hasattr(description, "dtype"):
        return spec_of(description, name)
    if type(description) in (dict, list, tuple):
        return _container(description, name, annotation)
    if jax.tree_util.all_leaves([description]):
        raise UserError(
            f'input {name}: expected a shape such as "f32[2,3]", or a dict, list or tuple of '
            f"shapes, but got {repr(description)[:100]}"
        )
    leaves, structure = named_leaves(description, name)
    return structure.unflatten(from_description(leaf, path) for path, leaf in leaves)


def annotations_of(owner: Callable[..., Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except Exception:  # They are arbitrary expressions, and often valid only to a type checker.
        return {}


def _container(description: Any, name: str, annotation: Any) -> Any:
    """A dict, list or tuple, or the named tuple or dataclass that `annotation` asks for."""
    items = description if isinstance(description, dict) else dict(enumerate(description))
    fields = _fields(annotation)
    if fields is None:
        children = {key: from_description(item, f"{name}.{key}") for key, item in items.items()}
        return children if isinstance(description, dict) else type(description)(children.values())

    if not isinstance(description, dict) and len(description) <= len(fields):
        items = dict(zip(fields, description, strict=False))
    hints = annotations_of(annotation)
    values = {
        str(key): from_description(item, f"{name}.{key}", hints.get(str(key)))
        for key, item in items.items()
    }
    try:
        instance = annotation(**values)
    except TypeError as error:
        raise UserError(
            f"input {name} is a {annotation.__name__}, with the fields {', '.join(fields)}: {error}"
        ) from None
    if jax.tree_util.all_leaves([instance]):
        raise UserError(
            f"input {name}: {annotation.__name__} is not a pytree; decorate it with "
            "@jax.tree_util.register_dataclass"
        )
    return instance


def _fields(annotation: Any) -> list[str] | None:
    if not isinstance(annotation, type):
        return None
    if dataclasses.is_dataclass(annotation):
        return [field.name for field in dataclasses.fields(annotation)]
    return list(annotation._fields) if hasattr(annotation, "_fields") else None


def _like(example: Any, name: str) -> Any:
    """The types of an example pytree, or of the one that a function without arguments returns."""
    result = None

    def describe(path: str, leaf: Any) -> Any:
        if not is_array(leaf):
            return leaf
        if isinstance(leaf, np.ndarray | np.generic) or not hasattr(leaf, "dtype"):
            leaf = jax.typeof(leaf)  # As jax.jit would take it.
        return dataclasses.replace(spec_of(leaf, path), is_ref=isinstance(leaf, jax.Ref))

    def trace() -> None:
        nonlocal result
        is_function = callable(example) and jax.tree_util.all_leaves([example])
        leaves, structure = named_leaves(example() if is_function else example, name)
        result = structure.unflatten(describe(path, leaf) for path, leaf in leaves)

    try:
        jax.eval_shape(trace)  # It spares a large model its initialization.
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
        trace()  # The function looks at values that it computes.
    return result


def _dotted_name(root: str, path: tuple[Any, ...]) -> str:
    return ".".join([root, *map(_key_name, path)])


def _key_name(key: Any) -> str:
    for attribute in ("key", "name", "idx"):
        if hasattr(key, attribute):
            return str(getattr(key, attribute))
    return str(key)
