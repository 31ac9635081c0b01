"""A program's inputs and outputs."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jax_to_ir.native.graph import dimensions, sizes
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
    def is_symbolic(self) -> bool:
        return sizes.is_symbolic(*self.shape)

    @property
    def declared_shape(self) -> tuple[int, ...]:
        """With -1 for each symbolic size."""
        return tuple(-1 if sizes.is_symbolic(size) else size for size in self.shape)

    @property
    def element_bytes(self) -> int:
        return max(self.bits // 8, 1)

    @property
    def used(self) -> int:
        """The bytes in the caller's memory, where each element has at least one."""
        return self.count * self.element_bytes

    @property
    def size(self) -> int:
        """The most that those can be."""
        return sizes.most(self.used)


def read(manifest: Mapping[str, Any]) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs."""
    output_indices = {entry["name"]: index for index, entry in enumerate(manifest["outputs"])}

    shape_of = dimensions.of(manifest).shape
    inputs, outputs = (
        [
            of_entry(e | {"shape": shape_of(e["shape"])}, output_indices.get(e.get("aliases")))
            for e in manifest[side]
        ]
        for side in ("inputs", "outputs")
    )
    return inputs, outputs


def of_sizes(manifest: Mapping[str, Any]) -> Port | None:
    """The values of the symbolic dimensions, under a name that no argument has."""
    name, count = "sizes", len(dimensions.of(manifest).names)
    while any(entry["name"].partition(".")[0] == name for entry in manifest["inputs"]):
        name += "_"
    return Port(name, "s64", (count,), path=(name,)) if count else None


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
