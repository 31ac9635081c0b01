"""Describes a checkify.Error, so that C++ can make its message. docs/formats.md has the format."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import checkify

from jax_to_ir.export import jax_internals
from jax_to_ir.signature import pytrees

# Text, or the description of a value.
Part = str | dict[str, Any]

_MAX_PRECISION = 30
# A noncharacter, which no message has.
_MARK = "\ufdd0"


@dataclasses.dataclass(frozen=True)
class ErrorOutputs:
    """The outputs that are the leaves of one checkify.Error."""

    # "hidden" if the export added them, or "returned" if the function returns the error itself.
    kind: str
    indices: range
    structure: Any

    def among(self, outputs: Sequence[Any]) -> checkify.Error:
        error: checkify.Error = self.structure.unflatten(outputs[i] for i in self.indices)
        return error

    def to_json(self) -> dict[str, Any]:
        numbered = self.structure.unflatten(self.indices)
        messages: dict[str, dict[str, Any]] = {}
        for code, structure in sorted(jax_internals.check_failures(numbered).items()):
            failure = _with_placeholders(structure)
            message = {"source": jax_internals.source_of_check(failure), "parts": _parts(failure)}
            messages.setdefault(repr(message), {"codes": [], **message})["codes"].append(code)
        return {
            "slots": [
                {"failed": failed, "code": code, "values": values}
                for failed, code, values in jax_internals.check_slots(numbered)
            ],
            "messages": list(messages.values()),
        }


def find(tree: Any, kind: str, start: int = 0) -> Iterator[ErrorOutputs]:
    """The errors in a pytree whose leaves are the outputs from `start` on."""
    for node in jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, checkify.Error)):
        structure = jax.tree.structure(node)
        indices = range(start, start + len(jax.tree.leaves(node)))
        if isinstance(node, checkify.Error) and _is_readable(node):
            yield ErrorOutputs(kind, indices, structure)
        start = indices.stop


def texts_of(failure: Exception) -> list[str]:
    """What the message of `error.get_exception()` says around its values."""
    first = jax_internals.first_mapped_failure(failure)
    parts = _parts(_with_placeholders(jax.tree.structure(first)))
    return [part for part in parts if isinstance(part, str)]


def _is_readable(error: checkify.Error) -> bool:
    """False if it has no checks, or if the user has reshaped or converted its arrays."""
    slots = jax_internals.check_slots(error)
    if not slots or not jax_internals.check_failures(error):
        return False
    if not all(map(pytrees.is_array, jax.tree.leaves(error))):
        return False
    mapped = np.shape(slots[0][0])
    return all(
        jax.typeof(failed).dtype == bool
        and jax.typeof(code).dtype in (np.int32, np.int64)
        and np.shape(failed) == np.shape(code) == mapped
        and all(np.shape(value)[: len(mapped)] == mapped for value in values)
        for failed, code, values in slots
    )


@dataclasses.dataclass(frozen=True, repr=False)
class _Placeholder:
    """Stands for an array while JAX formats a message, and leaves a mark in the text."""

    value: int
    index: int | None = None

    def __getitem__(self, index: Any) -> "_Placeholder":
        if self.index is not None or not isinstance(index, int) or index >= 2**31:
            raise IndexError(index)
        return _Placeholder(self.value, index)

    def __format__(self, spec: str) -> str:
        return f"{_MARK}{self.value},{'' if self.index is None else self.index},{spec}{_MARK}"

    def __repr__(self) -> str:
        return format(self)


def _with_placeholders(structure: Any) -> Any:
    return structure.unflatten(map(_Placeholder, range(structure.num_leaves)))


def _parts(failure: Any) -> list[Part]:
    try:
        pieces = str(failure).rstrip().split(_MARK)
        return [_value(piece) if i % 2 else piece for i, piece in enumerate(pieces) if piece]
    except (AttributeError, LookupError, TypeError, ValueError):
        # Such as a brace that is no field. JAX would raise, but the check has still failed.
        return [f"{jax_internals.format_string_of(failure)} (`check` failed)"]


def _value(mark: str) -> Part:
    value, index, spec = mark.split(",", 2)
    part: dict[str, Any] = {"value": int(value)} | ({"index": int(index)} if index else {})
    # A width, a fill and the like are ignored.
    digits, letter = re.findall(r"(?:\.([0-9]+))?([a-zA-Z%]?)\Z", spec)[0]
    notation = letter.lower() or ("g" if digits else "")
    if notation in ("e", "f", "g"):
        part |= {"notation": notation, "precision": min(int(digits or 6), _MAX_PRECISION)}
    return part
