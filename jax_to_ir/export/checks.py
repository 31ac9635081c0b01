"""Describes a checkify.Error, so that C++ can make its message. docs/formats.md has the format."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import checkify

from jax_to_ir.export import jax_internals
from jax_to_ir.export.messages import FORMAT_ERRORS, Part, Placeholder, parts_of
from jax_to_ir.signature import pytrees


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

    @property
    def last_code(self) -> int:
        return max(jax_internals.check_failures(self.structure.unflatten(self.indices)))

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


def _with_placeholders(structure: Any) -> Any:
    return structure.unflatten(map(Placeholder, range(structure.num_leaves)))


def _parts(failure: Any) -> list[Part]:
    try:
        return parts_of(str(failure).rstrip())
    except FORMAT_ERRORS:
        # Such as a brace that is no field. JAX would raise, but the check has still failed.
        return [f"{jax_internals.format_string_of(failure)} (`check` failed)"]
