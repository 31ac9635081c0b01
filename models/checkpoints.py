"""Reads a checkpoint as the pytree that an export makes of it."""

import functools
from typing import Any

import jax
from safetensors.flax import load_file


def read_tree(path: str) -> Any:
    tree: dict[str, Any] = {}
    for name, array in load_file(path).items():
        *parents, leaf = name.split(".")
        functools.reduce(lambda node, key: node.setdefault(key, {}), parents, tree)[leaf] = array
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    if isinstance(node, jax.Array):
        return node
    if all(key.isdigit() for key in node):
        return [_with_lists(node[str(index)]) for index in range(len(node))]
    return {key: _with_lists(child) for key, child in node.items()}
