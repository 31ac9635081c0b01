"""A program's inputs and outputs, as C++ sees them."""

import dataclasses
import math
import re
from typing import Any

from jax_to_ir.native.emit import names

_BUILT_IN = {
    "pred": "bool",
    **{f"s{bits}": f"::std::int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"::std::uint{bits}_t" for bits in (8, 16, 32, 64)},
    "f32": "float",
    "f64": "double",
    "c64": "::std::complex<float>",
    "c128": "::std::complex<double>",
}


def bits_of(dtype: str) -> int:
    """The width of an element, for a type's name in either case."""
    digits = re.search(r"\d+", dtype)
    return int(digits[0]) if digits else 8


@dataclasses.dataclass(frozen=True)
class Port:
    name: str
    identifier: str
    dtype: str
    shape: tuple[int, ...]
    is_weight: bool
    # For a donated input, the index of the output that may be the same memory.
    shares_with: int | None

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        return bits_of(self.dtype)

    @property
    def size(self) -> int:
        return self.count * max(self.bits // 8, 1)

    @property
    def description(self) -> str:
        return f"{names.quote(self.name)}: {self.dtype}[{','.join(map(str, self.shape))}]"

    @property
    def cpp_type(self) -> str:
        element = _BUILT_IN.get(self.dtype, f"::rules_jax::{self.dtype.upper()}")
        return f"::rules_jax::Array<{', '.join([element, *map(str, self.shape)])}>"


def read(manifest: dict[str, Any], class_name: str) -> tuple[list[Port], list[Port]]:
    entries, count = manifest["inputs"] + manifest["outputs"], len(manifest["inputs"])
    spelled = names.identifiers([entry["name"] for entry in entries], [class_name])
    output_indices = {entry["name"]: index for index, entry in enumerate(manifest["outputs"])}
    ports = [
        Port(
            entry["name"],
            identifier,
            entry["dtype"],
            tuple(entry["shape"]),
            "weight" in entry,
            output_indices.get(entry.get("aliases")),
        )
        for entry, identifier in zip(entries, spelled, strict=True)
    ]
    return ports[:count], ports[count:]
