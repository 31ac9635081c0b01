"""A program's inputs and outputs."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.signature.dtypes import bits_of


@dataclasses.dataclass(frozen=True)
class Port:
    name: str
    dtype: str
    shape: tuple[int, ...]
    is_weight: bool = False
    # For a donated input, the index of the output that may be the same memory.
    shares_with: int | None = None
    # The argument, or "out", and then the keys inside it.
    path: tuple[str, ...] = ()
    # For an output that only tells whether a check failed, and which the caller does not get.
    is_hidden: bool = False

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    @property
    def bits(self) -> int:
        return bits_of(self.dtype)

    @property
    def size(self) -> int:
        """In the caller's memory, where each element has at least a byte."""
        return self.count * max(self.bits // 8, 1)


def read(manifest: Mapping[str, Any]) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs."""
    output_indices = {entry["name"]: index for index, entry in enumerate(manifest["outputs"])}

    inputs = [of_entry(e, output_indices.get(e.get("aliases"))) for e in manifest["inputs"]]
    return inputs, list(map(of_entry, manifest["outputs"]))


def check_that_sizes_are_fixed(manifest: Mapping[str, Any]) -> None:
    for entry in manifest["inputs"]:
        if symbols := [size for size in entry["shape"] if isinstance(size, str)]:
            raise UserError(
                f"a library has fixed sizes, but {entry['name']} has the symbolic dimension "
                f"{symbols[0]}. Give it a value in `dims`"
            )


def of_entry(entry: dict[str, Any], shares_with: int | None = None) -> Port:
    return Port(
        entry["name"],
        entry["dtype"],
        tuple(entry["shape"]),
        is_weight="weight" in entry,
        shares_with=shares_with,
        path=tuple(entry.get("path") or entry["name"].split(".")),
        is_hidden=entry.get("check") == "hidden",
    )
