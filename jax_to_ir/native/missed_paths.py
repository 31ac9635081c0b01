"""The costly steps that nearly fit a fast path, each with the user's line and the reason."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.buffers import Region
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.plan import EntryPoint, walk

_COSTLY_BYTES = 1 << 20
_MOST_SHOWN = 10


class Miss(NamedTuple):
    source: str
    reason: str


def of_method(entry: EntryPoint, compiled: Compilation) -> list[Miss]:
    """The layers of a model share their lines, so each is listed once."""
    found = [*compiled.missed, *_copied_state(entry, compiled)]
    return list(dict.fromkeys(Miss(operation.source, reason) for operation, reason in found))


def note_for(entries: Sequence[EntryPoint], compiled: Sequence[Compilation]) -> str:
    """A line for each, for the build's output."""
    misses = dict.fromkeys(
        miss for each in zip(entries, compiled, strict=True) for miss in of_method(*each)
    )
    lines = [": ".join(filter(None, miss)) for miss in misses]
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"{len(lines) - _MOST_SHOWN} more slow steps are in its jax_report"]
    return "".join(f"jax_cc_library: {line}\n" for line in lines)


def _copied_state(entry: EntryPoint, compiled: Compilation) -> Iterator[tuple[Operation, str]]:
    """XLA copies a whole input before it updates a part, unless it may overwrite that."""
    for step, _ in walk(entry.steps):
        if not isinstance(step, steps.Copy) or step.changes_layout:
            continue
        copy, region = step.origin.operation, step.source.storage
        updates = [
            user
            for user in compiled.optimized.users[copy]
            if any(each.opcode in ("dynamic-update-slice", "scatter") for each in user.walk())
        ]
        if step.source.size < _COSTLY_BYTES or not updates or not isinstance(region, Region):
            continue
        if region.kind == "input":
            cause = "that argument is not donated"
        elif region.kind == "output":
            cause = "its old value is read after the update"
        else:
            continue
        yield updates[0], f"an update copies all of its array in each call, because {cause}"
