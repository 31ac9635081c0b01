"""What a parity test and the child that traces one function tell each other, through files."""

import dataclasses
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self


class _Stored:
    def save(self, directory: Path) -> None:
        (directory / type(self).__name__).write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, directory: Path) -> Self:
        loaded: Self = pickle.loads((directory / cls.__name__).read_bytes())
        return loaded


@dataclasses.dataclass(frozen=True)
class Job(_Stored):
    # None unless the target is a library with `programs`.
    method: str | None
    spec_flags: list[str]
    # Where two keys cover one input, the later one wins.
    inputs: dict[str, Any]
    # The directory that all jobs share.
    directory: str
    # Whether the tolerances are the default ones, which also let the accuracy bound pass.
    allows_bound: bool
    # For a second child: the calls that C++ gave other results for, each with their directory.
    disputed: dict[int, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Call:
    # The runner's flags for the inputs and the expected results.
    arguments: list[str]
    description: str
    # If a check must fail: what its message says around its values.
    failure: list[str] | None = None
    # Why the expected results are not simply those of jax.jit.
    notes: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Prepared(_Stored):
    calls: list[Call]
    # Each is ARGUMENT=PATH.
    weights: list[str]
    custom_call_libraries: list[str]
