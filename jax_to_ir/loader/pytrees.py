"""Takes pytrees apart and builds them, by the dotted names of their leaves."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any


def leaf_of(tree: Any, keys: Sequence[str]) -> Any:
    """Raises a LookupError or an AttributeError if it has none there."""
    if not keys:
        return tree
    if isinstance(tree, Mapping):
        by_text = tree if keys[0] in tree else {str(key): each for key, each in tree.items()}
        # A key can contain dots.
        count = next((n for n in range(1, len(keys)) if ".".join(keys[:n]) in by_text), len(keys))
        return leaf_of(by_text[".".join(keys[:count])], keys[count:])
    is_index = isinstance(tree, list | tuple) and keys[0].isdecimal()
    return leaf_of(tree[int(keys[0])] if is_index else getattr(tree, keys[0]), keys[1:])


def builder(paths: Mapping[int, Sequence[str]]) -> Callable[[Sequence[Any]], Any]:
    """What makes tuples and dicts of a list of leaves. `paths` has their keys, by index."""
    children: dict[str, dict[int, Sequence[str]]] = {}
    for index, keys in paths.items():
        if not keys:
            return itemgetter(index)
        children.setdefault(keys[0], {})[index] = keys[1:]
    parts = {key: builder(each) for key, each in children.items()}
    if list(parts) == list(map(str, range(len(parts)))):
        return lambda leaves: tuple([part(leaves) for part in parts.values()])
    return lambda leaves: {key: part(leaves) for key, part in parts.items()}
