"""What a library is compiled for. bazel/private/targets.bzl holds the table."""

import ast
import dataclasses
from pathlib import Path
from typing import Any

from jax_to_ir.native.shared_constants import VECTORS_PER_PANEL

_TABLE = Path(__file__).parents[2] / "bazel/private/targets.bzl"


@dataclasses.dataclass(frozen=True)
class Target:
    # The value of the rules' `cpu`.
    name: str
    # LLVM's names for the target and its CPU.
    triple: str
    cpu: str
    # The directory of cc_consumer/native/arch that serves it.
    architecture: str
    # The C++ namespace of its microkernels, and the instruction sets that those are compiled with.
    microkernels: str
    features: tuple[str, ...]
    vector_bytes: int
    pointer_bytes: int
    os: str
    # The e_machine of its ELF objects.
    elf_machine: int

    @property
    def panel_bytes(self) -> int:
        """Of one row of a packed panel."""
        return VECTORS_PER_PANEL * self.vector_bytes


def _read_table() -> dict[str, Any]:
    return {
        ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
        for statement in ast.parse(_TABLE.read_text()).body
        if isinstance(statement, ast.Assign)
    }


_DEFINITIONS = _read_table()
TARGETS = {
    name: Target(name, **fields | {"features": tuple(fields["features"])})
    for name, fields in _DEFINITIONS["TARGETS"].items()
}
DEFAULT = TARGETS[_DEFINITIONS["DEFAULT_TARGET"]]
