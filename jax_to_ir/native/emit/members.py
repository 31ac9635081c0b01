"""A program's inputs and outputs, as members and parameters in C++."""

import dataclasses
from typing import Any

from jax_to_ir.native.emit import names
from jax_to_ir.native.plan import ports

_BUILT_IN = {
    "pred": "bool",
    **{f"s{bits}": f"::std::int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"::std::uint{bits}_t" for bits in (8, 16, 32, 64)},
    "f32": "float",
    "f64": "double",
    "c64": "::std::complex<float>",
    "c128": "::std::complex<double>",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Member(ports.Port):
    identifier: str

    @property
    def description(self) -> str:
        return f"{names.quote(self.name)}: {self.type}"

    @property
    def cpp_type(self) -> str:
        return cpp_array("Array", self.dtype, self.shape)


def cpp_element(dtype: str) -> str:
    return _BUILT_IN.get(dtype, f"::rules_jax::{dtype.upper()}")


def cpp_array(template: str, dtype: str, shape: tuple[int, ...]) -> str:
    sizes = ("::rules_jax::kSymbolic" if size < 0 else str(size) for size in shape)
    return f"::rules_jax::{template}<{', '.join([cpp_element(dtype), *sizes])}>"


def read(manifest: dict[str, Any], class_name: str) -> tuple[list[Member], list[Member]]:
    """The inputs and the outputs."""
    inputs, outputs = ports.read(manifest)
    reserved = [*names.PROGRAM_MEMBERS, class_name]
    spelled = names.identifiers([port.name for port in inputs + outputs], reserved)
    members = [
        Member(**vars(port), identifier=identifier)
        for port, identifier in zip(inputs + outputs, spelled, strict=True)
    ]
    return members[: len(inputs)], members[len(inputs) :]
