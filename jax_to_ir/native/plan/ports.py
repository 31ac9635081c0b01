"""A program's inputs and outputs."""

import dataclasses
import math
from typing import Any

from jax_to_ir.native.plan.buffers import bits_of


@dataclasses.dataclass(frozen=True)
class Port:
    name: str
    dtype: str
    shape: tuple[int, ...]
    is_weight: bool = False
    # For a donated input, the index of the output that may be the same memory.
    shares_with: int | None = None

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        return bits_of(self.dtype)

    @property
    def size(self) -> int:
        """In the caller's memory, where each element has at least a byte."""
        return self.count * max(self.bits // 8, 1)


def read(manifest: dict[str, Any]) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs."""
    output_indices = {entry["name"]: index for index, entry in enumerate(manifest["outputs"])}

    def port(entry: dict[str, Any]) -> Port:
        shared = output_indices.get(entry.get("aliases"))
        return Port(entry["name"], entry["dtype"], tuple(entry["shape"]), "weight" in entry, shared)

    return list(map(port, manifest["inputs"])), list(map(port, manifest["outputs"]))
