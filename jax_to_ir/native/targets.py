"""What a library is compiled for. bazel/private/targets.bzl holds the table."""

import dataclasses
import runpy
from collections.abc import Sequence

from jax_to_ir import source_tree


@dataclasses.dataclass(frozen=True)
class Target:
    # Our name for the Bazel platforms that have these constraints.
    platform: str
    constraints: Sequence[str]
    # The value of the rules' `cpu`.
    cpu: str
    # It is "none" on bare metal, which has no files and no heap.
    os: str
    pointer_bytes: int
    vector_bytes: int
    # Of one row of a packed panel.
    panel_bytes: int
    # The target whose microkernels a library uses instead where the processor can run them, if any.
    wider: str

    triple: str
    llvm_cpu: str
    llvm_features: str
    # Whether it has instructions for fused multiply-add, and for converting to and from f16.
    has_fma_and_f16: bool

    # The C++ namespace of its microkernels, and the flags that those are compiled with.
    microkernels: str
    copts: Sequence[str]

    has_threads: bool
    has_custom_calls: bool
    has_openblas: bool

    @property
    def is_bare_metal(self) -> bool:
        return self.os == "none"


_TABLE = runpy.run_path(
    str(source_tree.ROOT / "bazel/private/targets.bzl"), {"visibility": lambda _: None}
)
TARGETS = {name: Target(**fields) for name, fields in _TABLE["TARGETS"].items()}
# The default target of each.
PLATFORMS = {name: Target(**fields) for name, fields in _TABLE["PLATFORMS"].items()}
DEFAULT = PLATFORMS[_TABLE["XLA_PLATFORM"]]
